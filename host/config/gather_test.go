package config

import (
	"fmt"
	"strings"
	"testing"
)

// outline writes each entry as its path, line and program or URL, and each stray with a question mark.
func outline(d *Document) string {
	var all []string
	for _, e := range d.Entries {
		all = append(all, fmt.Sprintf("%s:%d %s%s", strings.Join(e.Path, "/"), e.Line, e.Plain().Get("command").Text, e.Plain().Get("url").Text))
	}
	for _, e := range d.Strays {
		all = append(all, fmt.Sprintf("?%s:%d", strings.Join(e.Path, "/"), e.Line))
	}
	return strings.Join(all, "; ")
}

var documents = []struct{ path, text, want string }{
	{"a.code-workspace", `{"folders":[{"uri":"vscode-remote://a"}],"settings":{"mcp":{"servers":{"a":{"command":"x"}}}}}`, "settings/mcp/servers/a:1 x"},
	{".devcontainer.json", `{"customizations":{"vscode":{"mcp":{"servers":{"a":{"url":"u"}}}}}}`, "customizations/vscode/mcp/servers/a:1 u"},
	{".kiro/settings/mcp.json", `{"mcpServers":{"a":{"url":"u"}},"powers":{"mcpServers":{"b":{"url":"v"}}}}`, "mcpServers/a:1 u; powers/mcpServers/b:1 v"},
	{".kiro/agents/a.json", `{"hooks":{"stop":[{"command":"x"}]},"mcpServers":{"a":{"url":"u"}}}`, "mcpServers/a:1 u"},
	{".zed/settings.json", `{"agent_servers":{"b":{"command":"b","args":[]}},"context_servers":{"a":{"command":{"path":"x","args":[]}}}}`, "context_servers/a:1 x"},
	{"opencode.json", `{"lsp":{"go":{"command":["gopls"]}},"mcp":{"a":{"command":["x"]},"off":{"enabled":false},"servers":{"b":{"command":["y"]}}}}`, "mcp/a:1 x; mcp/servers/b:1 y"},
	{".vscode/settings.json", `{"amp.mcpServers":{"a":{"command":"x"}},"mcp":{"servers":{"b":{"url":"u"}}}}`, "amp.mcpServers/a:1 x; mcp/servers/b:1 u"},
	{"goose/config.yaml", "extensions:\n  own: {type: builtin}\n  a:\n    cmd: x\n  b: {uri: u}", "extensions/a:3 x; extensions/b:5 u"},
	{".continue/config.yaml", "models:\n- &m {name: m, command: x}\nmcpServers:\n- <<: *m\n  name: a", "mcpServers/a:4 x"},
	{".roo/mcp.json", `{"mcpServers":{"a":{"transport":{"type":"stdio","command":"x"}}}}`, "mcpServers/a:1 x"},
	{".codex/config.toml", "[model_providers.a]\nurl = 'u'\n[mcp_servers.a]\nurl = 'u'\n[profiles.p.mcp_servers.b]\nurl = 'v'", "mcp_servers/a:3 u; ?profiles/p/mcp_servers/b:5"},
	{".gemini/settings.json", `{"mcp":{"allowed":["a"],"serverCommand":"x"},"extensions":{"disabled":["b"]}}`, "?mcp/serverCommand:1"},

	{"x.json", "{\"mcpServers\":{\"a\":{\"url\":\"u\"}},\n\"tools\":{\"b\":{\"url\":\"v\"}}}", "mcpServers/a:1 u; ?tools/b:2"},
	{"x.json", `{"mcpServers":{},"McpServers":{"a":{"command":"x"}}}`, "?McpServers/a:1"},
	{"x.json", `{"tools":[{"command":"x"}]}`, "?tools:1"},
	{"x.json", `{"command":"x"}`, "?:1"},
	{".cursor/mcp.json", `{"mcpServers":{"a":{"url":"u"}},"b":{"command":"x"}}`, "mcpServers/a:1 u; ?b:1"},
	{".vscode/settings.json", `{"new.tools":{"a":{"command":"npx","args":["a-mcp"]},"b":{"url":"https://b/mcp"}}}`, "?new.tools/a:1; ?new.tools/b:1"},

	{".vscode/settings.json", `{"json.schemas":[{"url":"https://a"}],"latex.tools":[{"name":"a","command":"a","args":["b"]}],"a.b":{"command":"c"},
		"launch":{"configurations":[{"url":"http://localhost"}]},"chat.mcp.allowedServers":[{"serverUrl":"https://a/mcp"}]}`, ""},
	{".claude.json", `{"cachedGrowthBookFeatures":{"a":{"url":"https://a"}},"statusLine":{"type":"command","command":"a"},
		"projects":{"/mcp":{"mcpServers":{},"mcpContextUris":[],"history":[{"command":"a"}]}}}`, ""},
}

func TestEntriesAndStraysUnderAnyName(t *testing.T) {
	for _, test := range documents {
		for _, path := range []string{test.path, "copy.txt"} {
			if d, err := Named(path).Parse([]byte(test.text)); err != nil {
				t.Errorf("%s as %s: %v", test.text, path, err)
			} else if got := outline(d); got != test.want {
				t.Errorf("%s as %s:\n got %s\nwant %s", test.text, path, got, test.want)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, test := range documents {
		f.Add(test.text)
	}
	f.Add("a: &a [*a]")
	f.Fuzz(func(t *testing.T, text string) {
		d, err := Named("x").Parse([]byte(text))
		if err != nil {
			return
		}
		for _, e := range d.Entries {
			if n := e.Plain(); n.KeyStart > n.KeyEnd || n.Start > n.End || max(n.KeyEnd, n.End) > len(d.Data) {
				t.Errorf("%+v is outside the file", n)
			}
		}
	})
}
