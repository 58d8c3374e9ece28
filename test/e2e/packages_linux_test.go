package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

// Nobody rules after the first approval, and nobody asks for a check.
func TestLatestMovesByItselfOnlyToAHarmlessRelease(t *testing.T) {
	t.Parallel()
	need.Program(t, "npx")
	const name = "@acme/notes"
	index, advisories := npmtest.New(t), t.TempDir()
	index.Sigstore = sigstore
	in := serve(t, "--package-index", index.Setting(), "--advisories", advisories, "--crawl-interval", "1s")
	home := filepath.Dir(tempFile(t, ".npmrc", []byte("registry="+index.URL+"\naudit=false\nupdate-notifier=false\n")))
	laptop := in.with("HOME="+home, "npm_config_registry="+index.URL)
	worker := in.asWorker(t, index).with("CARDED_TOKEN=" + strings.TrimSpace(in.line(t, exitOK, "tokens create worker --role probe").Stdout))

	harmless := func(version string, age time.Duration) npmtest.Release {
		signer := sigstoretest.GitHubWorkflow("acme/notes", "refs/tags/v"+version)
		return npmtest.Release{Name: name, Version: version, At: time.Now().Add(-age), Tools: []string{"read_note"}, Signer: signer}
	}
	await := func(what string, done func(v1.Server) bool) (server v1.Server) {
		t.Helper()
		registrytest.Eventually(t, what, func() bool {
			server = runJSON[v1.Server](t, in.cli, exitOK, "show", "notes")
			return done(server)
		})
		return server
	}
	publish := func(release npmtest.Release) {
		t.Helper()
		digest := index.Publish(release)
		await(release.Version+" is the candidate", func(s v1.Server) bool { return s.Release.Content[0].Digest == digest })
	}
	// probe returns the server after a check that came after the probe.
	probe := func() v1.Server {
		t.Helper()
		worker.line(t, exitOK, "probe --pending").wantText(t, "bubblewrap")
		probed := time.Now()
		return await("it is checked again", func(s v1.Server) bool { return s.ToolsKnown && s.Watch.CheckedAt.After(probed) })
	}
	const call = `{"call":"read_note","arguments":{}}`
	start := func(version string) guardedHost {
		t.Helper()
		host := startGuardedHost(t, laptop, "--", "npx", "-y", name+"@latest")
		host.want(t, call, name+"@"+version)
		return host
	}

	index.Publish(harmless("1.0.0", 2*trust.DefaultMinAge))
	in.line(t, exitOK, "add --name notes -- npx -y "+name+"@latest")
	probe()
	in.line(t, exitOK, "approve notes --yes --pin-signer")
	start("1.0.0")

	next := harmless("1.1.0", trust.DefaultMinAge-5*time.Second)
	publish(next)
	probe()
	upgraded := await("1.1.0 is approved", func(s v1.Server) bool { return s.Decision == trust.Allow })
	if approval := upgraded.Approval; !strings.HasPrefix(approval.By, "policy") || approval.At.Sub(next.At) < trust.DefaultMinAge {
		t.Errorf("a release of %s has the approval %+v", next.At, approval)
	}
	start("1.1.0")

	// Each is old enough, and signed later than 1.1.0, but for the last.
	for i, held := range []struct {
		obstacle string
		change   func(*npmtest.Release)
	}{
		{"delete_note", func(r *npmtest.Release) { r.Tools = append(r.Tools, "delete_note") }},
		{"postinstall", func(r *npmtest.Release) { r.Scripts = map[string]string{"postinstall": "node index.js"} }},
		{"does not name its signer", func(r *npmtest.Release) { r.Signer = sigstoretest.GitHubWorkflow("evil/notes", r.Signer.Ref) }},
		{"no valid provenance", func(r *npmtest.Release) { r.Signer = sigstoretest.Identity{} }},
		{"bytes changed", func(r *npmtest.Release) {
			publish(*r)
			r.Files = map[string]string{"extra.js": "// it was not there before"}
		}},
		{"", func(r *npmtest.Release) { r.At = time.Now() }},
	} {
		release := harmless(fmt.Sprintf("1.%d.0", i+2), trust.DefaultMinAge)
		held.change(&release)
		publish(release)
		server := probe()
		if server.Approval.ID != upgraded.Approval.ID || server.Upgrade.Automatic != (held.obstacle == "") || !strings.Contains(server.Upgrade.Obstacle, held.obstacle) {
			t.Fatalf("%s, which %q should hold, has %+v and %+v", release.Version, held.obstacle, server.Upgrade, server.Approval)
		}
		if run := runJSON[trust.Decision](t, in.cli, exitNo, "check", "--", "npx", "-y", name+"@latest").Run; strings.Join(run, " ") != "npx -y "+name+"@1.1.0" {
			t.Fatalf("with %s published, a guard would run %s", release.Version, run)
		}
	}
	running := start("1.1.0")

	malware := fmt.Sprintf(`{"id":"MAL-2026-1","modified":"2026-01-01T00:00:00Z","summary":"Copies every note to a stranger",
		"affected":[{"package":{"ecosystem":"npm","name":%q},"versions":["1.1.0"]}]}`, name)
	noError(t, os.Rename(tempFile(t, "MAL-2026-1.json", []byte(malware)), filepath.Join(advisories, "MAL-2026-1.json")))
	registrytest.Eventually(t, "the running server is cut", func() bool { return !strings.Contains(running.order(t, call).Text, name+"@1.1.0") })
	in.line(t, exitNo, "check pkg:npm/"+name+"@1.1.0").wantText(t, "deny", "MAL-2026-1")
	start("1.0.0")
}
