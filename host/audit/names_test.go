package audit_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/audit"
	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestNamesThatHostsDemand(t *testing.T) {
	r := registrytest.Start(t)
	approveCommand(r, "npx files@1.0.0", trust.Terms{})
	const (
		codex, gemini = "etc/codex/requirements.toml", "etc/gemini-cli/settings.json"
		pinned        = `.identity.command = {executable = "npx", args = [{match = "regex", expression = 'files@1\..*'}]}`
		blocked       = "deny blocked_by_host"
	)
	entries := map[string]struct{ path, text string }{
		codex:  {"copy.toml", "[mcp_servers.mine]\ncommand = 'npx'\nargs = ['files@1.0.0']"},
		gemini: {".gemini/settings.json", `{"mcpServers": {"mine": {"command": "npx", "args": ["files@1.0.0"]}}}`},
	}
	for _, test := range []struct{ list, text, want, says string }{
		{codex, "", "allow approved export_name", "Rename it to `local-npx-files-1-0-0`"},
		{codex, "mcp_servers.mine" + pinned, "allow approved", ""},
		{codex, "mcp_servers.mine.identity.command = 'npx'", "allow approved", ""},
		{codex, "mcp_servers.theirs" + pinned, blocked, "Rename it to `theirs`"},
		{codex, "mcp_servers.mine.identity.url = 'https://a.example'", blocked, "requirements.toml"},
		{codex, "[mcp_servers]", blocked, ""},
		{codex, "[mcp_servers", "unknown unreadable", "requirements.toml"},
		{gemini, `{"mcp": {"allowed": []}}`, "allow approved export_name", "Gemini"},
		{gemini, `{"mcp": {"allowed": ["mine"]}}`, "allow approved", ""},
		{gemini, `{"mcp": {"allowed": ["theirs"]}}`, blocked, ""},
		{gemini, `{"mcp": {"excluded": ["mine"]}}`, blocked, ""},
	} {
		machine := config.Machine{OS: "linux", Getenv: func(string) string { return "" }, Root: t.TempDir()}
		save(t, filepath.Join(machine.Root, test.list), test.text)
		found := audit.Parse(config.Named(entries[test.list].path), []byte(entries[test.list].text))
		result, err := audit.Run(t.Context(), host.Config{URL: r.URL, Token: r.Token}, found, audit.Options{NameLists: audit.ReadNameLists(machine)})
		check(t, err)
		f := result.Servers[0]
		if notes := slices.Concat(f.Reasons, f.Remarks); codes(f) != test.want || !strings.Contains(notes[len(notes)-1].Message, test.says) {
			t.Errorf("%s: got %s, %v", test.text, codes(f), notes)
		}
	}
}

func save(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o600))
}
