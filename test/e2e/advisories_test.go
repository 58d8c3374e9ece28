package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/osvtest"
)

func TestAMonitoringGuardNeverStartsMalwareThatNobodyListed(t *testing.T) {
	t.Parallel()
	folder := osvtest.NewFolder(t, osvtest.Record{ID: "MAL-1", Name: "evil", Range: "introduced=0"})
	in, launchers := serve(t, "--advisories", folder.Path), recordingLaunchers(t)
	in.run(t, exitOK, "policy", "set", tempFile(t, "policy.yaml", []byte("mode: monitor")))
	for name, want := range map[string]bool{"evil": false, "harmless": true} {
		record := filepath.Join(t.TempDir(), "started")
		ctx, cancel := step(t)
		guard := in.With("PATH="+launchers, "STARTED="+record, "HOME="+t.TempDir(), "XDG_CACHE_HOME=").Command(ctx, "guard", "--", "npx", "-y", name+"@1.0.0")
		guard.Dir, guard.Stdin = t.TempDir(), strings.NewReader(initializeRequest)
		said, _ := guard.CombinedOutput() // a stand-in answers nothing
		cancel()
		if _, err := os.Stat(record); (err == nil) != want {
			t.Errorf("%s: started is %t: %s", name, !want, said)
		}
	}
}

func TestAGuardsStatementHasTheMalwareOfItsOwnRelease(t *testing.T) {
	t.Parallel()
	api := osvtest.NewAPI(t, osvtest.Record{ID: "MAL-1", Name: "p", Range: "introduced=2.0.0"}, osvtest.Record{ID: "MAL-2", Name: "evil", Range: "introduced=0"})
	in, launchers := serve(t, "--advisories", api.URL), recordingLaunchers(t)
	server := runJSON[v1.Server](t, in.cli, exitOK, "add", "--", "npx", "-y", "p@1.0.1")
	in.run(t, exitOK, "approve", "--yes", "--allow-unpinned", server.ID)
	for line, want := range map[string]bool{"-- npx -y p@1.0.1": true, "-- npx -y p@2.0.7": false, "--monitor -- npx -y evil": false} {
		record := filepath.Join(t.TempDir(), "started")
		ctx, cancel := step(t)
		guard := in.With("PATH="+launchers, "STARTED="+record, "HOME="+t.TempDir(), "XDG_CACHE_HOME=").Command(ctx, strings.Fields("guard "+line)...)
		guard.Dir, guard.Stdin = t.TempDir(), strings.NewReader(initializeRequest)
		said, _ := guard.CombinedOutput() // a stand-in answers nothing
		cancel()
		if _, err := os.Stat(record); (err == nil) != want || strings.Contains(string(said), "is revoked") == want {
			t.Errorf("%s: started is %t: %s", line, err == nil, said)
		}
	}
}

func TestShowPrintsAdvisories(t *testing.T) {
	t.Parallel()
	api := osvtest.NewAPI(t, osvtest.Record{ID: "GHSA-1", Summary: "Reads any file", Name: "p", Range: "introduced=0 fixed=2.0.0", Severity: "HIGH"})
	in := serve(t, "--advisories", api.URL)
	server := runJSON[v1.Server](t, in.cli, exitOK, "add", "--", "npx", "-y", "p@1.0.0")
	if shown := in.run(t, exitOK, "show", server.ID).Stdout; !strings.Contains(shown, "in 1.0.0: GHSA-1 (high): Reads any file") {
		t.Errorf("show prints %s", shown)
	}
}
