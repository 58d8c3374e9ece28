package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestAuditPassesNothingThatItCannotVouchFor(t *testing.T) {
	in := serve(t)
	p := newPublisher(t)
	p.publish(t)
	added := in.addServer(t, p.URL)
	in.approve(t, added)
	in.run(t, exitOK, "name", added.ID, "tracker")
	server := `{"url": "` + p.endpoint + `"}`
	c := inFakeHome(t, in.cli, map[string]string{
		"sub/x":                 "",
		".github/mcp.json":      `{"mcpServers": {"a": ` + server + "},\n" + `"later": {"b": {"command": "other"}}}`,
		".gemini/settings.json": `{"mcpServers": {"mine": ` + server + `}}`,
		"guarded.json":          `{"mcpServers": {"a": {"command": "carded", "args": ["guard", "` + p.endpoint + `"]}}}`,
		"system.json":           `{"mcp": {"allowed": ["tracker"]}}`,
	})

	c.run(t, exitError, "audit", ".github/mcp.json").wantText(t, "`later.b` (line 2)")
	c.run(t, exitNo, "audit", "--json").wantText(t, "unknown_key", `"guarded": false`)
	c.run(t, exitOK, "audit", ".gemini/settings.json").wantText(t, "Rename it to `tracker`")
	c.with("GEMINI_CLI_SYSTEM_SETTINGS_PATH=system.json").run(t, exitNo, "audit", ".gemini/settings.json").wantText(t, "blocks it", "Rename it to `tracker`")

	t.Chdir("sub")
	before := c.run(t, exitNo, "audit", "--sarif")
	before.wantText(t, `"uri": ".github/mcp.json"`, `"startLine": 2`)
	before.wantFields(t, "runs.0.tool.driver.rules.0.fullDescription.text", "runs.0.tool.driver.rules.0.help.text")
	noError(t, os.WriteFile("../.github/mcp.json", append([]byte("\n\n"), readFile(t, "../.github/mcp.json")...), 0o600))
	fingerprint := regexp.MustCompile(`"primaryLocationLineHash": "\w+:1"`).FindString(before.Stdout)
	if after := c.run(t, exitNo, "audit", "--sarif").Stdout; fingerprint == "" || !strings.Contains(after, fingerprint) {
		t.Errorf("%q is not in %s", fingerprint, after)
	}
	named, err := filepath.Abs("../.gemini/settings.json")
	noError(t, err)

	in.run(t, exitOK, "approve", added.ID, "--tool", "get_issue", "--yes")
	c.run(t, exitOK, "audit", "../guarded.json", "--json").wantText(t, `"guarded": true`)
	t.Chdir(t.TempDir())
	c.run(t, exitNo, "audit", named, "--sarif").wantText(t, `"uri": ".gemini/settings.json"`, "nothing hides the rest")
}
