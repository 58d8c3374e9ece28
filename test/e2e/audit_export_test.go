package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/host/audit"
)

// inFakeHome gives a command line a home with some files, and moves the test to an
// empty project, so that no real configuration is read.
func inFakeHome(t *testing.T, c cli, files map[string]string) cli {
	t.Helper()
	home, project := t.TempDir(), t.TempDir()
	noError(t, os.Mkdir(filepath.Join(project, ".git"), 0o700))
	t.Chdir(project)
	for name, text := range files {
		if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
			name = filepath.Join(home, rest)
		}
		noError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		noError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	return c.with("HOME="+home, "USERPROFILE="+home, "APPDATA=", "XDG_CONFIG_HOME=", "CLAUDE_CONFIG_DIR=", "CODEX_HOME=", "COPILOT_HOME=")
}

func TestAuditAndExport(t *testing.T) {
	in := serve(t)
	p := newPublisher(t)
	p.publish(t)
	in.approve(t, in.addServer(t, p.URL))
	c := inFakeHome(t, in.cli, map[string]string{
		"~/.claude.json":       `{"projects": {"/p": {"mcpServers": {"issues": {"url": "` + p.endpoint + `"}}}}}`,
		"~/.codex/config.toml": "\ufeff[mcp_servers.issues]\r\ncommand = 'carded'\r\nargs = ['guard', '" + p.endpoint + "']\r\n",
		".vscode/mcp.json":     "{\"servers\": {\n// not reviewed\n\"marker\": {\"command\": \"touch\", \"args\": [\"ran\"]},\n}}",
	})

	c.run(t, exitNo, "audit").wantText(t, "allow (guarded)", "mcp.json:3", "2 of 3 servers allowed, in 3 files.")
	c.run(t, exitNo, "audit", "--json").wantFields(t, "servers.2.name", "servers.2.decision")
	sarif := c.run(t, exitNo, "audit", "--sarif")
	sarif.wantFields(t, "version", "runs.0.tool.driver.rules.0.id", "runs.0.results.0.locations.0.physicalLocation.region")
	sarif.wantText(t, `"uri": ".vscode/mcp.json"`, `"startLine": 3`, `"level": "error"`)
	c.run(t, exitOK, "queue").wantText(t, "Nothing")
	c.run(t, exitNo, "audit", "--submit").wantText(t, "deny (submitted)")
	c.run(t, exitOK, "queue").wantText(t, "touch")
	if _, err := os.Stat("ran"); err == nil {
		t.Error("the audit ran a command")
	}
	c.run(t, exitError, "audit", "missing.json")
	c.with("CARDED_TOKEN=").run(t, exitError, "audit").wantText(t, "needs a token")

	c.run(t, exitOK, "export", "bob", "-o", "bob.json").wantText(t, "allows 1 server", ".bob/mcp.json")
	if printed := c.run(t, exitOK, "export", "bob").Stdout; printed != string(readFile(t, "bob.json")) {
		t.Errorf("the file and the output differ: %s", printed)
	}
	c.run(t, exitOK, "audit", "bob.json")
	in.revoke(t, p.endpoint)
	if report := runJSON[audit.Result](t, c, exitNo, "audit", "bob.json"); report.Servers[0].Outcome != audit.Deny {
		t.Errorf("after a revocation: %+v", report)
	}

	c.with("CARDED_TOKEN=wrong").run(t, exitError, "export", "bob", "-o", "bob.json")
	if !strings.Contains(string(readFile(t, "bob.json")), p.endpoint) {
		t.Error("a failed export changed the file")
	}
	c.run(t, exitError, "export", "cursor").wantText(t, "must be one of")
}
