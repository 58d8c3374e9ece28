package packages_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/test/testkit/indextest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestAnUnchangedPackageCostsOneRequestForAll(t *testing.T) {
	w := start(t)
	w.approveFirst()
	other := w.As(v1.Admin, "other")
	theirs := registrytest.Post[v1.Server](other, other.OrgPath("/servers"), v1.LocalServerRequest{Package: purl})
	other.Approve(theirs)
	for _, version := range []string{"1.0.0", "1.1.0"} {
		w.publish(version)
		w.check()
		for range 3 {
			w.Advance(time.Hour)
			before, sequence := len(w.npm.Requests()), w.sequence()
			server := w.check()
			if made := w.npm.Requests()[before:]; len(made) != 1 || w.sequence() != sequence || w.Clock.Now().Sub(server.Watch.CheckedAt) > time.Minute {
				t.Fatalf("a check asked for %q, moved the sequence by %d, and gave %+v", made, w.sequence()-sequence, server.Watch)
			}
		}
		if got := registrytest.Get[v1.Server](other, "/v1/servers/"+theirs.ID).Version; got != version {
			t.Errorf("the other organisation has %s, want %s", got, version)
		}
	}
}

// sequence moves whenever hosts must load a server again.
func (w *world) sequence() (sequence int64) {
	if err := w.Store.Pool().QueryRow(w.t.Context(), "SELECT max(sequence) FROM servers").Scan(&sequence); err != nil {
		w.t.Fatal(err)
	}
	return sequence
}

func TestAnIndexThatFailsStopsNothing(t *testing.T) {
	w := start(t)
	w.approveFirst()
	approved := w.server()
	for code, answer := range map[string]http.HandlerFunc{
		index.ProblemUnavailable: indextest.Status(http.StatusBadGateway), index.ProblemNoSuchPackage: indextest.Status(http.StatusNotFound),
	} {
		restore := w.npm.Intercept("", answer)
		w.Advance(30 * day)
		for _, server := range []v1.Server{w.check(), w.add("latest"), w.add("1.0.0")} {
			w.wantProblem(server, code)
			if server.Decision != trust.Allow || server.Digest != approved.Digest {
				t.Errorf("it is now %+v", server)
			}
		}
		restore()
		w.wantProblem(w.check(), "")
	}
	w.wantAlerts()
}

func TestChecksBackOffAndHonourRetryAfter(t *testing.T) {
	w := start(t)
	w.approveFirst()
	wantNext := func(least, most time.Duration) {
		t.Helper()
		w.check()
		if next := w.nextCheck(); next < least || next > most {
			t.Errorf("the next check is in %s, want %s to %s", next, least, most)
		}
	}
	wantNext(50*time.Minute, time.Hour)
	restore := w.npm.Down()
	wantNext(4*time.Minute, 5*time.Minute)
	wantNext(8*time.Minute, 10*time.Minute)
	w.npm.Intercept("", indextest.Status(http.StatusTooManyRequests, "Retry-After", "3000"))
	wantNext(49*time.Minute, 50*time.Minute)
	restore()
	wantNext(50*time.Minute, time.Hour)
}

func TestAReleaseThatCannotBeReadHoldsUpNoOther(t *testing.T) {
	w := ripening(t)
	w.publish("1.2.0")
	restore := w.npm.Intercept("1.2.0.tgz", indextest.Status(http.StatusInternalServerError))
	w.Advance(3*day + time.Minute)
	server := w.check()
	w.want(server, "1.1.0", "1.1.0")
	w.wantProblem(server, index.ProblemUnavailable)
	restore()
	w.want(w.check(), "1.2.0", "1.1.0")
}

func TestTheScheduleUpgradesByItself(t *testing.T) {
	w := start(t, scheduled)
	w.setPolicy(trustsAcme)
	w.approveFirst()
	w.publish("1.1.0")
	w.Advance(time.Hour)
	registrytest.Eventually(t, "there is a candidate", func() bool { return w.server().Version == "1.1.0" })
	w.probe("read")
	w.Advance(3 * day)
	registrytest.Eventually(t, "it is approved", func() bool { return w.runs() == "1.1.0" })
}

func TestChecksAtOnceMakeOneCandidateAndOneRevocation(t *testing.T) {
	w := start(t)
	w.approveFirst()
	w.publish("1.0.0", otherBytes)
	w.publish("1.1.0")
	var all errgroup.Group
	for i := range 6 {
		other := w.As(v1.Admin, fmt.Sprint("org", i))
		all.Go(func() error {
			_, err := w.api().CheckPackage(t.Context(), w.id)
			return err
		})
		all.Go(func() error {
			server, err := other.In(other.Org).AddLocalServer(t.Context(), v1.LocalServerRequest{Package: purl})
			if err == nil && (server.Version != "1.1.0" || server.Watch == nil) {
				t.Errorf("%s has %+v", other.Org, server)
			}
			return err
		})
	}
	if err := all.Wait(); err != nil {
		t.Fatal(err)
	}
	w.want(w.server(), "1.1.0", "")
	w.wantAlerts(v1.EventRevoked, candidate)
}
