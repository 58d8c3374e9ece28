package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/hosts"
)

// summarize writes a server as name:line, and the URL, the likeliest command or the doubt of each target.
func summarize(s Entry) string {
	words := []string{fmt.Sprintf("%s:%d", s.Name, s.Line)}
	for _, t := range s.resolve(local.Machine{}) {
		switch {
		case t.doubt.Code != "":
			words = append(words, t.doubt.Code)
		case t.url != "":
			words = append(words, t.url)
		default:
			words = append(words, t.readings[len(t.readings)-1].String())
		}
		if t.guard != nil {
			words = append(words, "guarded")
		}
	}
	if s.Disabled {
		words = append(words, "disabled")
	}
	return strings.TrimSpace(strings.Join(words, " ") + " " + s.Project)
}

func summarizeAll(servers []Entry) string {
	var all []string
	for _, s := range servers {
		all = append(all, summarize(s))
	}
	return strings.Join(all, "; ")
}

var configs = []struct{ path, text, want string }{
	{".claude.json", `{"mcpServers":{"a":{"type":"new","url":"https://a"}},
		"projects":{"/p":{"mcpServers":{"b":{"command":"b"}}},"/q":{"mcpServers":{}}}}`, "a:1 https://a; b:2 b /p"},
	{".vscode/mcp.json", "// mine\n{\"servers\":{/* { */\n\"a\":{\"url\":\"https://a\",},},} // end", "a:3 https://a"},
	{".vscode/settings.json", `{"mcp":{"servers":{"a":{"url":"https://a"}}},"other":{"url":"https://b"}}`, "a:1 https://a"},
	{".vscode/mcp.json", "{\"servers\":{// old Mac\r\"a\":{\"url\":\"https://a\"}\n}}", "a:2 https://a"},
	{".vscode/mcp.json", "{\"servers\":{// \u2028\"a\":{\"url\":\"https://a\"}\n}}", "mcp.json:0 unreadable"},
	{".vscode/mcp.json", `{"mcpServers":{"a":{"url":"https://a"}}}`, "a:1 https://a"},
	{".zed/settings.json", `{"context_servers":{"a":{"command":"a","args":["-x"]}}}`, "a:1 a -x"},
	{"opencode.json", `{"mcp":{"a":{"command":["a","-x"]},"b":{"url":"https://b/{file:k}","enabled":false},"c":{"command":[1]}}}`,
		"a:1 a -x; b:1 https://b/${file:k} disabled; c:1 unreadable"},
	{".mcp.json", `{"a":{"command":"a"}}`, "a:1 a"},
	{".codeium/windsurf/mcp_config.json", `{"mcpServers":{"a":{"serverUrl":"https://a"}}}`, "a:1 https://a"},
	{".gemini/settings.json", `{"mcpServers":{"a":{"url":"https://b","httpUrl":"https://a"},"b":{"httpUrl":"","url":"https://b"}}}`, "a:1 https://a; b:1 https://b"},
	{".gemini/settings.json", `{"mcpServers":{"a":{"url":"https://a","disabled":true,"enabled":false}}}`, "a:1 https://a"},
	{".codex/config.toml", "[mcp_servers.a]\nurl = 'https://a'\ndisabled = true\n[mcp_servers.b]\nenabled = false\ntool_timeout_sec = 9\n[mcp_servers.c]\nenabled = true", "a:1 https://a; c:7 unreadable"},
	{".bob/mcp.json", `{"mcpServers":{"a":{"url":"https://b","httpURL":"https://a","disabled":true}}}`, "a:1 https://a https://b disabled"},
	{"x.json", `{"mcpServers":{"a":{"url":"https://a","command":"a"}}}`, "a:1 https://a a"},
	{"x.json", `{"mcpServers":{"a":{"url":"https://a","\u0075rl":"https://b"}},"mcpServers":{"a":{"command":"a"}}}`, "a:1 https://b; a:1 a"},
	{"x.json", `{"mcpServers":{"a":{"url":"${URL:-https://a}"},"b":{"url":"https://b/?k=${input:k}"},"c":{"url":"https://c/%C3%A9"}}}`,
		"a:1 ${URL:-https://a}; b:1 https://b/?k=${input:k}; c:1 https://c/%C3%A9"},
	{"x.json", `{"mcpServers":{"a":1,"b":{"url":["https://b"]},"c":{"command":"c","args":"-x"},"d":{"command":"d","args":[1]}}}`,
		"a:1 unreadable; b:1 unreadable; c:1 unreadable; d:1 unreadable"},
	{"x.json", `{"mcpServers":[{"url":"https://a"}]}`, "mcpServers:1 unreadable"},
	{"x.json", "{\n\"mcpServers\":{", "x.json:3 unreadable"},
	{"x.json", "/* never closed", "x.json:1 unreadable"},
	{"x.json", `[]`, "x.json:0 unreadable"},
	{"x.json", strings.Repeat("[", 1<<12), "x.json:0 unreadable"},
	{"x.json", " // caf\xe9", ""},
	{".codex/config.toml", "model = 'm'\r\n[mcp_servers.a]\r\ncommand = 'a'\r\nargs = [\r\n # first\r\n '-x',\r\n]\r\n[mcp_servers.\"b.c\"]\r\nurl = \"https://b\"\r\nenabled = false\r\n[mcp_servers.a.env]\r\nurl = 'x'",
		"a:2 a -x; b.c:8 https://b disabled"},
	{"x.toml", "mcp_servers.a.url = 'https://a'\nmcp_servers.b = {command = 'b', env = {K = 'v'}}", "a:1 https://a; b:2 b"},
	{"x.toml", "[[mcp_servers]]\nurl = 'https://a'", "mcp_servers:1 unreadable"},
	{"x.toml", "[mcp_servers.a]\nurl = 'https://a'\nurl = 'https://b'", "x.toml:3 unreadable"},
	{"x.toml", "a = " + strings.Repeat("[", 1<<14), "x.toml:1 unreadable"},
}

func TestParse(t *testing.T) {
	for _, c := range configs {
		if got := summarizeAll(Parse(config.Named(c.path), []byte(c.text))); got != c.want {
			t.Errorf("%s with %.200q:\n got %s\nwant %s", c.path, c.text, got, c.want)
		}
	}
}

func TestPastedTextIsNamed(t *testing.T) {
	if _, err := config.Named("x.yaml").Parse([]byte("```yaml\na: b\n```")); err == nil || !strings.Contains(err.Error(), "Markdown fence") {
		t.Errorf("in YAML: got %v", err)
	}
	for text, want := range map[string]string{"```toml\n": "Markdown fence", "a = 1\nb\u00a0= 2": "no-break space"} {
		if got := Parse(config.Named("x.toml"), []byte(text))[0].targets[0].doubt.Message; !strings.Contains(got, want) {
			t.Errorf("%q: got %s", text, got)
		}
	}
}

func TestWhatIsBehindAGuard(t *testing.T) {
	for _, test := range []struct {
		argv []string
		want string
	}{
		{[]string{"carded", "guard", "https://a"}, "https://a guarded"},
		{[]string{"carded guard --url https://registry --token ${TOKEN} --monitor https://a"}, "https://a guarded"},
		{[]string{"carded", "guard", "--new-flag", "https://a", "https://b?k=v"}, "https://a guarded https://b?k=v guarded"},
		{[]string{"cmd", "/c", "carded.exe", "guard", "--org=x", "--", "npx", "mcp-remote", "https://a"}, "npx mcp-remote https://a guarded"},
		{[]string{"sh", "-c", "A=1 carded guard https://a"}, "https://a guarded"},
		{[]string{"carded", "guard", "--", "run", "--url", "https://a"}, "run --url https://a guarded"},
		{[]string{"carded guard https://a && other"}, "unreadable"},
		{[]string{"./carded", "guard", "https://a"}, "./carded guard https://a"},
		{[]string{"/any/folder/carded", "guard", "https://a"}, "/any/folder/carded guard https://a"},
		{[]string{"/any/folder/env", "carded", "guard", "https://a"}, "/any/folder/env carded guard https://a"},
		{[]string{"carded", "guard", "--"}, "carded guard --"},
	} {
		if got := summarize(Entry{targets: []target{commandTarget(test.argv[0], test.argv[1:])}}); got != ":0 "+test.want {
			t.Errorf("%q:\n got %s\nwant %s", test.argv, got, test.want)
		}
	}
}

func TestEverySnippetReadsBack(t *testing.T) {
	remote := hosts.Entry{Name: "a", Endpoint: card.Endpoint{URL: "https://a.example/mcp", Transport: card.TransportStreamable}}
	local := hosts.Entry{Name: "a", Command: launch.Command{"npx", "a b", `c:\d`}}
	for _, h := range hosts.All {
		for i, server := range []hosts.Entry{remote, remote.Guarded(h, "carded"), local, local.Guarded(h, "carded")} {
			snippet, err := h.Snippet(server)
			if err != nil && h.ID == "claude-desktop" && i == 0 {
				continue
			}
			want := []string{remote.Endpoint.URL, local.Command.String()}[i/2] + []string{"", " guarded"}[i%2]
			if got := summarizeAll(Parse(config.File{Path: "config", Host: h}, []byte(snippet))); !strings.HasSuffix(got, " "+want) {
				t.Errorf("%s: got %q, %v from %s", h.ID, got, err, snippet)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range configs {
		if len(c.text) < 1000 {
			f.Add(c.text, strings.HasSuffix(c.path, ".toml"))
		}
	}
	f.Add(`{"servers":{"a":{"command":"cmd /c carded guard","args":["--","npx mcp-remote","https://u:p@a/b?c"]}}}`, false)
	f.Fuzz(func(t *testing.T, text string, isTOML bool) {
		file := config.File{Path: "x.json"}
		if isTOML {
			file.Path = "x.toml"
		}
		for _, s := range Parse(file, []byte(text)) {
			undecidable := func(t target) bool { return t.url == "" && len(t.readings) == 0 && t.doubt.Code == "" }
			leaks := func(t target) bool {
				question, _ := trust.ParseQuestion(t.url, "", "")
				return strings.ContainsAny(question.Wanted().Endpoint, "@?") || slices.ContainsFunc(t.readings, func(argv launch.Command) bool {
					argv, _ = withAnyValues(argv)
					return strings.ContainsAny(describe(argv).name.Endpoint, "@?")
				})
			}
			if targets := s.resolve(local.Machine{}); len(targets) == 0 || slices.ContainsFunc(targets, undecidable) || slices.ContainsFunc(targets, leaks) {
				t.Errorf("%+v", s)
			}
		}
	})
}

func BenchmarkParse2000(b *testing.B) {
	var asJSON, asTOML strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&asJSON, "\"s%d\": {\"command\": \"npx\", \"args\": [\"-y\", \"mcp-remote\", \"https://s%[1]d.example/mcp\"]},\n", i)
		fmt.Fprintf(&asTOML, "[mcp_servers.s%d]\nurl = 'https://s%[1]d.example/mcp'\n", i)
	}
	for path, text := range map[string]string{"x.json": `{"mcpServers": {` + asJSON.String() + `}}`, "x.toml": asTOML.String()} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				if n := len(Parse(config.File{Path: path}, []byte(text))); n != 2000 {
					b.Fatal(n)
				}
			}
		})
	}
}
