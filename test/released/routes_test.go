package released

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
)

// An exchange is a line of routes.jsonl.
type exchange struct {
	Token  string         `json:"token"`
	Path   string         `json:"path"`
	Post   jsontext.Value `json:"post"`
	Status int            `json:"status"`
	// Answer is nil for a refusal.
	Answer jsontext.Value `json:"answer"`
}

// The exchanges try each token and the base path, and read every list and version.
// The last ones repeat reports, local servers and an import, in which today's readers
// must find the facts that the release stored.
func TestRoutesGiveTheReleasedAnswers(t *testing.T) {
	t.Parallel()
	r := restore(t).start(t)
	for _, released := range records[exchange](t, "routes.jsonl") {
		what := released.Path + " as " + released.Token
		switch status, answer := r.send(t, released.Token, released.Path, released.Post); {
		case status != released.Status:
			t.Errorf("%s: got %d, want %d: %s", what, status, released.Status, answer)
		case released.Post != nil:
			wantSame(t, what, released.Answer, answer, "seen_at")
		case released.Answer != nil:
			wantSame(t, what, withTodaysEvents(released.Answer), answer)
		}
	}
	for _, table := range []string{"servers", "versions", "reported_facts"} {
		if got := r.count(t, "SELECT count(*) FROM "+table); got != manifest.Rows[table] {
			t.Errorf("after the repeated writes %s has %d rows, want %d", table, got, manifest.Rows[table])
		}
	}
}

// withTodaysEvents has a webhook that took every event of the release take every one of
// today's. The audit trail goes on saying what it was added with.
func withTodaysEvents(answer jsontext.Value) jsontext.Value {
	if !bytes.HasPrefix(answer, []byte(`{"webhooks":`)) {
		return answer
	}
	return bytes.ReplaceAll(answer, []byte(`["server.grew","signature.invalid","revocation.added"]`), []byte(`["`+strings.Join(v1.Events, `","`)+`"]`))
}

func TestAnUnusedSignInLinkWorksOnce(t *testing.T) {
	t.Parallel()
	r := restore(t).start(t)
	for _, want := range []int{http.StatusSeeOther, http.StatusForbidden} {
		if status, page := r.send(t, "", manifest.SignInLink, []byte{}); status != want {
			t.Fatalf("got %d, want %d: %s", status, want, page)
		}
	}
}
