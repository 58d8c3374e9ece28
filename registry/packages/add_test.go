package packages_test

import (
	"slices"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
	"github.com/carded-mcp/carded/trust"
)

func tagged(tag string) func(*npmtest.Release) { return func(r *npmtest.Release) { r.Tag = tag } }

func TestAddFindsTheReleaseThatFits(t *testing.T) {
	w := start(t)
	for _, version := range []string{"1.0.0", "1.4.0", "2.0.0"} {
		w.publish(version)
	}
	w.publish("3.0.0-rc.1", tagged("next"))
	for asked, want := range map[string]string{"": "2.0.0", "latest": "2.0.0", "^1": "1.4.0", "next": "3.0.0-rc.1", "1.0.0": "1.0.0"} {
		server := w.add(asked)
		if server.Release == nil || server.Release.Package != purl+"@"+want || server.Signature.Status != card.Valid ||
			!slices.Equal(server.Commands, []string{strings.Join(command(want), " ")}) || server.Watch.CheckedAt.IsZero() {
			t.Errorf("%q lists %+v, want %s", asked, server, want)
		}
	}
}

func TestAPackageURLAloneAllowsItsUsualLaunch(t *testing.T) {
	w := start(t)
	w.publish("1.0.0")
	server := must(w.api().AddLocalServer(t.Context(), v1.LocalServerRequest{Package: purl}))
	w.admin.Approve(server)
	w.id = server.ID
	w.publish("1.1.0")
	if again := must(w.api().AddLocalServer(t.Context(), v1.LocalServerRequest{Package: purl})); again.ID != server.ID || again.Version != "1.1.0" {
		t.Errorf("adding it again gives %+v", again)
	}
	for line, want := range map[string]trust.Verdict{"npx -y files@1.0.0": trust.Allow, "npx -y files@1.1.0": trust.Deny} {
		if d := w.admin.DecideOn("command", line); d.Verdict != want {
			t.Errorf("%s: %+v", line, d)
		}
	}
}

// A script that adds one version and approves must never approve another.
func TestAnExactVersionStaysListedThroughItsAdd(t *testing.T) {
	w := start(t)
	w.approveFirst()
	w.publish("1.1.0")
	w.want(w.add("1.0.0"), "1.0.0", "1.0.0")
	w.want(w.check(), "1.1.0", "1.0.0")
	if again := w.add("1.0.0"); again.Decision != trust.Allow || !again.ToolsKnown {
		t.Errorf("the approved release comes back as %+v", again)
	}
	w.wantAlerts(candidate)
}

func TestAnAdminsReleaseIsNotReplacedBeforeARuling(t *testing.T) {
	w := start(t)
	w.publish("1.0.0")
	w.publish("1.1.0")
	w.add("1.0.0")
	w.want(w.check(), "1.0.0", "")
	w.admin.Approve(w.server())
	w.want(w.check(), "1.1.0", "1.0.0")
}

func TestAddWithoutAnAnswerListsWhatWasWritten(t *testing.T) {
	w := start(t)
	server := w.add("latest")
	w.wantProblem(server, index.ProblemNoSuchPackage)
	if server.Release != nil || server.Commands[0] != "npx -y files@latest --read-only" {
		t.Errorf("it lists %+v", server)
	}
	w.publish("1.0.0")
	w.want(w.check(), "1.0.0", "")
	w.wantProblem(w.server(), "")
	w.wantProblem(w.add("7.0.0"), index.ProblemNoSuchVersion)
}

func TestAddSaysWhyNoIndexIsAsked(t *testing.T) {
	w := start(t)
	w.publish("1.0.0")
	for want, request := range map[string]v1.LocalServerRequest{
		"--package-index pypi=URL": {Package: "pkg:pypi/files"},
		"an index of its own":      {Command: []string{"npx", "--registry", "https://npm.example", "files@1.0.0"}},
		"just the release":         {Package: purl + "@1.0.0", Command: []string{"files-mcp"}},
	} {
		server := must(w.api().AddLocalServer(t.Context(), request))
		w.wantProblem(server, index.ProblemNoIndex)
		if server.Release != nil || !strings.Contains(server.Watch.Problem.Message, want) {
			t.Errorf("%+v gives %+v", request, server.Watch.Problem)
		}
	}
	if requests := w.npm.Requests(); len(requests) > 0 {
		t.Errorf("the index was asked for %q", requests)
	}
}

func TestAnApprovalOfWhatIsUnpinnedKeepsWorking(t *testing.T) {
	w := start(t)
	up := w.npm.Down()
	w.add("latest")
	w.admin.ApproveShown(w.admin.Review(w.id).Reviewed, trust.Terms{AllowUnpinned: true})
	up()
	w.publish("1.0.0")
	wantAllowed := func(server v1.Server, listed string) {
		t.Helper()
		if d := w.decide("latest"); d.Verdict != trust.Allow || server.Version != listed {
			t.Fatalf("with %q listed: %+v", server.Version, d)
		}
	}
	wantAllowed(w.check(), "")
	wantAllowed(w.add("latest"), "1.0.0")
	w.admin.ApproveShown(w.admin.Review(w.id).Reviewed, trust.Terms{AllowUnpinned: true})
	w.publish("1.1.0")
	wantAllowed(w.check(), "1.1.0")
}
