package e2e

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func (c cli) wantRulings(t *testing.T, want int) {
	t.Helper()
	if got := runJSON[v1.RulingList](t, c, exitOK, "approvals").Rulings; len(got) != want {
		t.Errorf("got %d rulings, want %d: %+v", len(got), want, got)
	}
}

func TestAdminSavedReviewUndoesNoLaterRuling(t *testing.T) {
	t.Parallel()
	in, pub := serve(t), newPublisher(t)
	id := pub.offer(t, in.cli, "read").ID
	files := []string{in.save(t, "queue"), in.save(t, "show", id)}
	in.run(t, exitOK, "reject", id, "--yes", "--note", "too broad").wantText(t, "Hosts are refused")
	for _, file := range files {
		in.run(t, exitError, "approve", "--from", file).wantText(t, "review it again")
		in.run(t, exitError, "approve", "--from", file, "--expires", "90d").wantText(t, "review it again")
	}
	in.wantDecision(t, pub.endpoint, trust.Review, trust.ReasonRejected)

	in.run(t, exitOK, "approve", "--from", in.save(t, "show", id)).wantText(t, "overrules", "too broad", "Hosts are allowed")
}

func TestAdminSavedReviewActsOnceAndSucceedsTwice(t *testing.T) {
	t.Parallel()
	in, pub := serve(t), newPublisher(t)
	id := pub.offer(t, in.cli, "read").ID
	approveTwice := func(file string, flags ...string) v1.RulingResult {
		args := append([]string{id, "--from", file}, flags...)
		first := runJSON[v1.RulingResult](t, in.cli, exitOK, "approve", args...)
		// Expiries count in whole seconds, so only now would a new one differ.
		registrytest.Eventually(t, "the next second", func() bool { return time.Now().Unix() > first.At.Unix() })
		second := runJSON[v1.RulingResult](t, in.cli, exitOK, "approve", args...)
		if first.Repeated || !second.Repeated || second.ID != first.ID || first.ExpiresAt.IsZero() {
			t.Errorf("approve %q: got %+v and then %+v", args, first, second)
		}
		return first
	}

	file := in.save(t, "queue")
	approveTwice(file, "--expires", "90d")
	in.run(t, exitOK, "approve", "--from", file, "--expires", "90d").wantText(t, "already recorded")
	in.run(t, exitError, "approve", "--from", file, "--expires", "30d").wantText(t, "review it again")
	in.wantRulings(t, 1)

	brief := runJSON[v1.RulingResult](t, in.cli, exitOK, "approve", id, "--yes", "--expires", "4s")
	registrytest.Eventually(t, "the approval expires", func() bool { return brief.Expired(time.Now()) })
	file = in.save(t, "show", id)
	offered := decode[savedShow](t, string(readFile(t, file))).Review.Terms.ExpiresAt
	if got := approveTwice(file).ExpiresAt; !got.Equal(offered) {
		t.Errorf("the renewal runs until %v, and the file said %v", got, offered)
	}
	in.wantRulings(t, 3)
}

// savedShow is the part of show --json that holds the review.
type savedShow struct {
	Review v1.Review `json:"review"`
}

func TestAdminSavedReviewIsReadAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	in, pub := serve(t), newPublisher(t)
	id := pub.offer(t, in.cli, "lösche", "read").ID
	in.run(t, exitOK, "approve", id, "--yes", "--tool", "lösche")
	text := strings.ReplaceAll(in.run(t, exitOK, "show", id, "--json").Stdout, "\n", "\r\n")
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	noError(t, err)
	for _, saved := range []string{text, "\ufeff" + text, powerShell} {
		in.run(t, exitOK, "approve", "--from", tempFile(t, "saved.json", []byte(saved))).wantText(t, "only lösche")
	}
}

func TestAdminSavedReviewMustShowWhatItSettles(t *testing.T) {
	t.Parallel()
	in, pub := serve(t), newPublisher(t)
	id := pub.offer(t, in.cli, "read").ID
	in.reportTools(t, pub.endpoint, mcptest.Tool("write", "Write a file."))
	for _, edit := range []func(*v1.Review){
		func(r *v1.Review) { *r = v1.Review{QueueItem: r.QueueItem} },
		func(r *v1.Review) { r.Reported = nil },
		func(r *v1.Review) { r.Server.Digest = r.Reported[0].ID },
	} {
		queue := runJSON[v1.Queue](t, in.cli, exitOK, "queue")
		edit(&queue.Items[0])
		edited, err := json.Marshal(queue)
		noError(t, err)
		in.run(t, exitError, "approve", "--from", tempFile(t, "edited.json", edited)).wantText(t, id, "save it again")
	}
	in.wantRulings(t, 0)
}

func TestAdminBulkRulingsCostFewRequests(t *testing.T) {
	t.Parallel()
	in := serve(t)
	var ids []string
	for range 3 {
		ids = append(ids, newPublisher(t).offer(t, in.cli, "read").ID)
	}
	target, err := url.Parse(in.URL)
	noError(t, err)
	var requests atomic.Int64
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		requests.Add(1)
		r.SetURL(target)
	}})
	defer proxy.Close()
	wantEach := func(each int, args ...string) {
		requests.Store(0)
		in.with("CARDED_URL="+proxy.URL, "CARDED_ORG="+trust.DefaultOrg).run(t, exitOK, args...).wantText(t, "Done for 3 of 3")
		if got, want := requests.Load(), int64(each*len(ids)); got != want {
			t.Errorf("%q made %d requests, want %d", args, got, want)
		}
	}
	file := in.save(t, "queue")
	wantEach(1, "reject", "--from", file, "--note", "not yet")
	wantEach(2, append([]string{"approve", "--yes"}, ids...)...)
}
