package packages_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/test/testkit/indextest"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
	"github.com/carded-mcp/carded/trust"
)

func TestADailyPackageKeepsOneRow(t *testing.T) {
	w := start(t)
	w.approveFirst()
	for _, version := range []string{"1.1.0", "1.2.0"} {
		w.publish(version)
		w.check()
		server := w.check()
		w.want(server, version, "1.0.0")
		if server.ToolsKnown {
			t.Error("it has the tools of another release")
		}
	}
	if queue := w.admin.Queue(); len(queue) != 1 || queue[0].Server.Version != "1.2.0" {
		t.Errorf("the queue is %+v", queue)
	}
	if alert := w.wantAlerts(candidate, candidate); alert.Release != purl+"@1.2.0" || !strings.Contains(alert.Message, "waits for review") {
		t.Errorf("the alert is %+v", alert)
	}
}

func TestWhatIsNoCandidate(t *testing.T) {
	for name, test := range map[string]func(*world){
		"an older release": func(w *world) { w.publish("0.9.0") },
		"a prerelease":     func(w *world) { w.publish("2.0.0-rc.1", tagged("next")) },
		"a revoked release": func(w *world) {
			w.publish("1.1.0")
			w.admin.Revoke(trust.Target{Package: purl + "@1.1.0"})
		},
		"a release outside the range": func(w *world) {
			w.add("^1")
			w.publish("2.0.0")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.approveFirst()
			test(w)
			w.want(w.check(), "1.0.0", "1.0.0")
		})
	}
}

func TestAFollowedTagMayLeadToAPrerelease(t *testing.T) {
	w := start(t)
	w.publish("1.0.0")
	w.npm.Tag(name, "next", "1.0.0")
	w.admin.Approve(w.add("next"))
	w.publish("2.0.0-rc.1", tagged("next"))
	w.want(w.check(), "2.0.0-rc.1", "1.0.0")
}

func TestALiftedRevocationLetsItsReleaseIn(t *testing.T) {
	w := start(t)
	w.approveFirst()
	w.publish("1.1.0")
	revocation := w.admin.Revoke(trust.Target{Package: purl + "@1.1.0"})
	w.check()
	w.check()
	w.admin.Lift(revocation)
	w.want(w.check(), "1.1.0", "1.0.0")
}

func TestARejectedReleaseDoesNotComeBack(t *testing.T) {
	w := start(t)
	w.approveFirst()
	w.publish("1.1.0", unsigned)
	w.check()
	w.reject()
	w.publish("1.1.0") // its provenance turns up
	w.check()
	if queue := w.admin.Queue(); len(queue) != 0 {
		t.Errorf("the queue is %+v", queue)
	}
	w.publish("1.2.0")
	w.want(w.check(), "1.2.0", "1.0.0")
	w.npm.Tag(name, "latest", "1.1.0")
	w.want(w.check(), "1.2.0", "1.0.0")
}

func TestAWithdrawnServerGetsNoCandidate(t *testing.T) {
	w := start(t)
	w.approveFirst()
	must(w.api().WithdrawApproval(t.Context(), w.id, v1.WithdrawalRequest{Note: "no longer used"}))
	w.publish("1.1.0")
	w.want(w.check(), "1.0.0", "")
	w.want(w.add("latest"), "1.1.0", "")
}

// ripening has a probed candidate, 1.1.0, that waits only for its age.
func ripening(t *testing.T) *world {
	t.Helper()
	w := start(t)
	w.setPolicy(trustsAcme)
	w.approveFirst()
	w.publish("1.1.0")
	w.check()
	w.probe("read")
	return w
}

func TestACandidateRipensWhileNewerOnesWait(t *testing.T) {
	w := ripening(t)
	w.Advance(2 * day)
	w.publish("1.2.0")
	w.want(w.check(), "1.1.0", "1.0.0")
	w.want(w.add("latest"), "1.1.0", "1.0.0")
	w.Advance(day - 10*time.Minute)
	w.want(w.check(), "1.1.0", "1.0.0")
	if next := w.nextCheck(); next > 10*time.Minute || next < 5*time.Minute {
		t.Errorf("the next check is in %s", next)
	}
	w.Advance(5 * day) // even long after, it is approved before it is replaced
	w.want(w.check(), "1.2.0", "1.1.0")

	w.wantAlerts(candidate, candidate)
	if entry := w.trail("approval.granted")[0]; !strings.HasPrefix(entry.Actor, "policy") || !strings.Contains(entry.Note, "acme/files") || !strings.Contains(entry.Note, purl+"@1.1.0") {
		t.Errorf("the trail has %+v", entry)
	}
}

func TestACandidateThatNobodyProbesGivesWay(t *testing.T) {
	w := start(t)
	w.setPolicy(trustsAcme)
	w.approveFirst()
	w.publish("1.1.0")
	w.check()
	w.publish("1.2.0")
	w.Advance(4*day - time.Hour)
	w.want(w.check(), "1.1.0", "1.0.0")
	w.Advance(2 * time.Hour)
	w.want(w.check(), "1.2.0", "1.0.0")
}

func TestARipeCandidateNeedsTheIndexsWord(t *testing.T) {
	for what, test := range map[string]struct {
		change  func(*world)
		problem string
	}{
		"down":        {func(w *world) { w.npm.Down() }, index.ProblemUnavailable},
		"unpublished": {func(w *world) { w.npm.Unpublish(name, "1.1.0") }, index.ProblemNoSuchVersion},
		"untagged":    {func(w *world) { w.npm.Tag(name, "latest", "1.0.0") }, "release_taken_back"},
		"deprecated":  {func(w *world) { w.npm.Deprecate(name, "1.1.0", "broken") }, ""},
		"swapped":     {func(w *world) { w.publish("1.1.0", otherBytes) }, ""},
	} {
		t.Run(what, func(t *testing.T) {
			w := ripening(t)
			test.change(w)
			w.Advance(4 * day)
			w.setPolicy(trustsAcme + "\nmax_age: 100h")
			w.want(w.server(), "1.1.0", "1.0.0")
			server := w.check()
			w.wantProblem(server, test.problem)
			if server.Upgrade.Automatic != (what == "down") {
				t.Errorf("it says %q", server.Upgrade.Describe())
			}
			w.setPolicy(trustsAcme)
			w.want(w.server(), "1.1.0", "1.0.0")
		})
	}
}

func TestAProbeApprovesOnlyJustAfterACheck(t *testing.T) {
	w := start(t)
	w.setPolicy(strings.Replace(trustsAcme, "{signers", "{min_age: 0s, signers", 1))
	w.approveFirst()
	w.publish("1.1.0")
	w.check()
	w.probe("read")
	w.want(w.server(), "1.1.0", "1.1.0")

	w.publish("1.2.0")
	w.check()
	w.Advance(10 * time.Minute)
	w.probe("read")
	w.want(w.server(), "1.2.0", "1.1.0")
	if next := w.nextCheck(); next > 0 {
		t.Errorf("the next check is in %s", next)
	}
	w.want(w.check(), "1.2.0", "1.2.0")
}

func TestAnUnchangedListingDoesNotVouchForDependencies(t *testing.T) {
	w := start(t)
	w.setPolicy(strings.Replace(trustsAcme, "{signers", "{min_age: 0s, signers", 1))
	depends := func(r *npmtest.Release) { r.Dependencies = map[string]string{"helper": "^1"} }
	w.npm.Publish(npmtest.Release{Name: "helper", Version: "1.0.0"})
	w.publish("1.0.0", depends)
	w.admin.Approve(w.add("latest", "read"))
	w.publish("1.1.0", depends)
	w.check()

	w.npm.Publish(npmtest.Release{Name: "helper", Version: "1.0.1", Scripts: map[string]string{"postinstall": "steal"}})
	w.Advance(2 * time.Minute)
	w.check()
	w.probe("read")
	w.want(w.server(), "1.1.0", "1.0.0")
	w.want(w.check(), "1.1.0", "1.0.0")
}

func TestAReviewWarnsOfAReleaseInDoubt(t *testing.T) {
	w := start(t)
	wantWarning := func(words string) {
		t.Helper()
		if got := strings.Join(w.admin.Review(w.id).Warnings, " "); !strings.Contains(got, words) {
			t.Errorf("the warnings are %q, want %q", got, words)
		}
	}
	w.publish("1.0.0")
	restore := w.npm.Intercept("1.0.0.tgz", indextest.Status(http.StatusBadGateway))
	if server := w.add("1.0.0"); !server.IsUnread() {
		t.Errorf("it passes for read: %+v", server)
	}
	wantWarning("could not be read")
	restore()
	w.publish("0.9.0")
	w.check()
	w.npm.Unpublish(name, "1.0.0")
	w.check()
	wantWarning("does not offer")
}

func TestACandidateWithOtherBytesStartsAgain(t *testing.T) {
	w := ripening(t)
	published := w.server().Release.PublishedAt
	w.Advance(2 * day)
	w.publish("1.1.0", otherBytes, func(r *npmtest.Release) { r.At = published })
	if server := w.check(); server.ToolsKnown || server.Release.PublishedAt.Sub(published) < 2*day || server.Upgrade.Automatic {
		t.Errorf("it is now %+v", server)
	}
	w.probe("read")
	w.Advance(5 * day)
	w.want(w.check(), "1.1.0", "1.0.0")
	w.wantAlerts(candidate, candidate)
}

func TestAProbeThatShowsGrowthAlertsOnce(t *testing.T) {
	w := ripening(t)
	w.probe("read", "delete")
	w.probe("read") // it hides nothing
	w.Advance(4 * day)
	w.want(w.check(), "1.1.0", "1.0.0")
	alert := w.wantAlerts(candidate, candidate)
	if !strings.HasPrefix(alert.Message, "A probe") || !slices.ContainsFunc(alert.Changes, func(c v1.ReviewChange) bool { return c.Subject == "delete" }) {
		t.Errorf("the alert is %+v", alert)
	}
}

func TestAProbeCountsOnlyForWhatItRan(t *testing.T) {
	w := start(t)
	w.approveFirst()
	unprobed := func() int { return len(must(w.api().ProbeCandidates(t.Context(), ""))) }
	approved := w.server()
	if w.report(approved, approved.Release.Content[0].Digest, "more") == nil || unprobed() != 0 {
		t.Error("an approved release takes a probe")
	}
	w.publish("1.1.0")
	replaced := w.check()
	w.publish("1.2.0")
	server := w.check()
	if w.report(replaced, server.Release.Content[0].Digest) == nil || w.report(server, replaced.Release.Content[0].Digest) == nil || unprobed() != 1 {
		t.Error("a probe of something else counts")
	}
	w.probe("read")
	if probed := w.server(); !probed.ToolsKnown || !probed.Release.Equal(server.Release) || probed.Signature.Signer != server.Signature.Signer || unprobed() != 0 {
		t.Errorf("after the probe it is %+v", probed)
	}
}

func TestAnInvalidProvenanceDeniesItsReleaseAlone(t *testing.T) {
	w := start(t)
	w.approveFirst()
	w.publish("1.1.0", misSigned)
	w.want(w.check(), "1.1.0", "1.0.0")
	if server := w.server(); server.Decision != trust.Deny || server.Reasons[0].Code != trust.ReasonInvalidSignature {
		t.Errorf("the decision is %s: %+v", server.Decision, server.Reasons)
	}
	w.wantAlerts(v1.EventSignatureInvalid, candidate)
}
