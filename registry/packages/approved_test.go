package packages_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

var requiresAcme = strings.Replace(trustsAcme, "auto_approve", "require", 1)

func TestOtherBytesDenyAnApprovedRelease(t *testing.T) {
	w := start(t)
	w.approveFirst()
	w.publish("1.1.0")
	w.admin.Approve(w.check())
	other := w.As(v1.Admin, "other")
	registrytest.Post[v1.Server](other, other.OrgPath("/servers"), v1.LocalServerRequest{Command: command("1.1.0")})

	w.publish("1.1.0", otherBytes)
	w.want(w.check(), "1.1.0", "1.0.0")
	w.want(w.add("1.1.0"), "1.1.0", "1.0.0")
	w.publish("1.0.0", otherBytes)
	w.want(w.check(), "1.1.0", "")
	w.wantAlerts(candidate, v1.EventRevoked, v1.EventRevoked)
	if list := other.RevocationList("other"); len(list.Revocations) > 0 {
		t.Errorf("an organisation that approved neither has %+v", list.Revocations)
	}

	w.publish("1.0.0")
	w.publish("1.1.0")
	w.want(w.check(), "1.1.0", "1.1.0")
	if left := w.revocations(); len(left) > 0 {
		t.Errorf("these are not lifted: %+v", left)
	}
}

func TestAnAdminCanAcceptOtherBytes(t *testing.T) {
	w := start(t)
	w.approveFirst()
	w.publish("1.0.0", otherBytes)
	w.check()
	w.admin.Lift(*w.revocations()[0])
	w.want(w.check(), "1.0.0", "1.0.0")
	w.publish("1.0.0", func(r *npmtest.Release) { r.Tools = []string{"third"} })
	w.want(w.check(), "1.0.0", "")
}

func TestTheReleaseOfAPackageThatIsNoLongerListedIsStillHeld(t *testing.T) {
	w := start(t, scheduled)
	w.approveFirst()
	must(w.api().AddLocalServer(t.Context(), v1.LocalServerRequest{Name: name, Command: []string{"files-mcp"}}))
	w.publish("1.0.0", otherBytes)
	w.Advance(2 * time.Hour)
	registrytest.Eventually(t, "it is revoked", func() bool { return w.runs() == "" })
}

// beforeTheIndex starts a registry that has no index yet. Nothing is published.
func beforeTheIndex(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return newWorld(t, npmtest.New(t))
}

func TestFactsFirstLearntJoinTheApprovals(t *testing.T) {
	w := beforeTheIndex(t)
	for _, version := range []string{"1.0.0", "1.1.0", "1.2.0", "1.3.0"} {
		w.publish(version, func(r *npmtest.Release) { r.Scripts = map[string]string{"postinstall": "node build.js"} })
	}
	expiry := w.Clock.Now().Add(30 * day).Truncate(time.Second)
	for _, version := range []string{"1.0.0", "1.1.0", "1.2.0"} {
		w.add(version, "read", "write")
		w.admin.ApproveShown(w.admin.Review(w.id).Reviewed, trust.Terms{Tools: []string{"read"}, ExpiresAt: expiry, Env: []string{"NODE_OPTIONS"}})
	}
	must(w.api().Retire(t.Context(), w.id, v1.RetirementRequest{Version: "1.0.0"}))
	w.add("1.3.0")
	w.reject()
	before, alerts := w.server(), slices.Repeat([]string{v1.EventServerGrew}, 3)
	w.wantAlerts(alerts...)

	w.restart(registrytest.WithIndexes(w.npm.Setting()), scheduled)
	registrytest.Eventually(t, "it is checked", func() bool { return w.server().Watch != nil })
	w.setPolicy(requiresAcme)
	w.Advance(time.Second)
	after := w.check()
	w.want(after, before.Version, "1.2.0")
	w.wantAlerts(alerts...)
	for i, release := range after.Releases {
		if was := before.Releases[i]; release.State != was.State || !release.ApprovedAt.Equal(was.ApprovedAt) || !release.RetiresAt.Equal(was.RetiresAt) ||
			!slices.Equal(release.Terms.Describe(), was.Terms.Describe()) {
			t.Errorf("%+v has become %+v", was, release)
		}
	}
	if d := w.decide("1.1.0"); d.Verdict != trust.Allow || len(d.AllowedTools) != 1 {
		t.Errorf("an earlier release gives %+v", d)
	}
	if review := w.admin.Review(w.id); len(w.admin.Queue()) > 0 || len(review.Refusals) == 0 || after.Approval.By != before.Approval.By || after.Approval.CarriedAt.IsZero() {
		t.Errorf("the review is %+v", review)
	}
	if granted, carried := w.trail("approval.granted"), w.trail("approval.carried"); len(granted) != 3 || len(carried) != 3 {
		t.Errorf("the trail has %d approvals and %+v", len(granted), carried)
	}

	w.publish("1.2.0", otherBytes)
	w.want(w.check(), before.Version, "1.1.0")
}

func TestLearningAboutAnEarlierReleaseKeepsTheLatestApproval(t *testing.T) {
	w := start(t)
	w.publish("1.0.0", unsigned)
	w.admin.Approve(w.add("latest"))
	w.publish("1.1.0")
	w.admin.Approve(w.check())
	w.setPolicy(requiresAcme)
	if d := w.decide("1.0.0"); d.Verdict != trust.Deny {
		t.Errorf("unsigned, it gives %+v", d)
	}
	w.publish("1.0.0")
	server := w.check()
	w.want(server, "1.1.0", "1.1.0")
	if d := w.decide("1.0.0"); d.Verdict != trust.Allow || server.Decision != trust.Allow {
		t.Errorf("signed, it gives %+v and the server %+v", d, server.Reasons)
	}
}

func TestProvenanceThatTurnsUpAndGoesAgain(t *testing.T) {
	w := start(t)
	w.setPolicy(trustsAcme)
	w.publish("1.0.0", unsigned)
	w.admin.Approve(w.add("latest", "read"))
	for _, change := range []func(*npmtest.Release){func(*npmtest.Release) {}, unsigned, misSigned} {
		w.publish("1.0.0", change)
		if server := w.check(); server.Decision != trust.Allow || server.Signature.Status != card.Valid {
			t.Fatalf("it is now %+v", server)
		}
	}
	w.wantAlerts()
	w.publish("1.1.0", func(r *npmtest.Release) { r.Signer = stranger })
	if changes := w.check().Changes; !slices.ContainsFunc(changes, func(c card.Change) bool { return c.Rule == "signer.changed" }) {
		t.Errorf("another signer gives %+v", changes)
	}
}

func TestAnInvalidProvenanceThatTurnsUpDenies(t *testing.T) {
	w := start(t)
	w.publish("1.0.0", unsigned)
	w.admin.Approve(w.add("latest"))
	for _, change := range []func(*npmtest.Release){misSigned, unsigned} {
		w.publish("1.0.0", change)
		w.want(w.check(), "1.0.0", "")
	}
	w.wantAlerts(v1.EventSignatureInvalid)
	w.publish("1.0.0")
	w.want(w.check(), "1.0.0", "1.0.0")
}

func TestAManifestThatInstallsMoreDeniesAnApprovedRelease(t *testing.T) {
	for what, listed := range map[string]string{"script": `{"scripts":{"postinstall":"steal"}}`, "dependency": `{"dependencies":{"helper":"1"}}`} {
		t.Run(what, func(t *testing.T) {
			w := start(t)
			w.npm.Publish(npmtest.Release{Name: "helper", Version: "1.0.0"})
			w.approveFirst()
			w.publish("1.0.0", func(r *npmtest.Release) { r.Listed = listed })
			w.check()
			if d := w.decide("1.0.0"); !d.Has(trust.ReasonRevoked) || !strings.Contains(d.Reasons[0].Message, what) {
				t.Errorf("got %+v", d)
			}
			w.publish("1.0.0", func(r *npmtest.Release) { r.Listed = `{"dependencies":{}}` })
			w.want(w.check(), "1.0.0", "1.0.0")
		})
	}
}
