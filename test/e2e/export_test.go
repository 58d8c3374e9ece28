package e2e

import (
	"strings"
	"testing"
)

func TestGuardedExportsAndNames(t *testing.T) {
	in := serve(t)
	p := newPublisher(t)
	p.publish(t)
	in.approve(t, in.addServer(t, p.URL))
	const theirs = "# Set by the help desk.\r\nallowed_sandbox_modes = ['read-only']\r\n"
	c := inFakeHome(t, in.cli, map[string]string{
		"~/.codex/config.toml":     "[mcp_servers.mine]\ncommand = 'a'\n[mcp_servers.'*']\ncommand = 'b'\n",
		"other/.codex/config.toml": "[mcp_servers.others]\ncommand = 'c'\nenv.CARDED_TARGET = 'http:1'\n[mcp_servers.bare]\ncommand = 'c'\n",
		"requirements.toml":        theirs,
		"broken.json":              `{"model": `,
	})
	c.run(t, exitOK, "wrap")

	c.run(t, exitError, "name", p.endpoint, "My Issues").wantText(t, "lower-case")
	c.run(t, exitError, "name", p.endpoint).wantText(t, "--default")
	c.run(t, exitOK, "name", p.endpoint, "issues").wantText(t, "call it issues")
	c.run(t, exitOK, "show", p.endpoint).wantText(t, "Exported as")

	c.run(t, exitOK, "export", "codex", "--guarded", "--name", "given", "--home", "other", "-o", "requirements.toml").
		wantText(t, "only the guard, started as "+c.Path+", under 4 names", "Left out the name on line")
	merged := output{Stdout: string(readFile(t, "requirements.toml"))}
	merged.wantText(t, theirs, "\r\nissues = ", "\r\nmine = ", "\r\nothers = ", "\r\ngiven = ", `value = "guard"`)

	c.run(t, exitOK, "unapprove", p.endpoint, "--note", "Unused.")
	c.run(t, exitOK, "export", "codex", "-o", "requirements.toml")
	if got := string(readFile(t, "requirements.toml")); got != theirs+"\r\n[mcp_servers]\r\n" {
		t.Errorf("with nothing approved, the file has %q", got)
	}

	c.run(t, exitOK, "export", "gemini", "--guarded").wantText(t, "cannot make the guard compulsory")
	c.run(t, exitOK, "export", "copilot", "--guarded", "--program", `C:\a,b\carded.exe`, "--program", "/bin/carded").wantText(t, `"C:\\a,b\\carded.exe"`, `"/bin/carded"`)
	c.run(t, exitError, "export", "copilot", "--guarded", "--program", "carded").wantText(t, "absolute path")
	c.run(t, exitError, "export", "copilot", "--program", "/bin/carded").wantText(t, "need --guarded")
	c.run(t, exitError, "export", "copilot", "-o", "broken.json").wantText(t, "broken.json was not changed", "JSON")
	if got := string(readFile(t, "broken.json")); !strings.HasSuffix(got, `"model": `) {
		t.Errorf("a file that cannot be read now has %q", got)
	}
}
