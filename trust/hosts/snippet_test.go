package hosts_test

import (
	"slices"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust/hosts"
)

func TestSnippet(t *testing.T) {
	at := func(url, transport string) hosts.Entry {
		return hosts.Entry{Name: "A/Docs", Endpoint: card.Endpoint{URL: url, Transport: transport}}
	}
	guarded := func(e hosts.Entry) hosts.Entry { return e.Guarded(hosts.ByFormat("codex"), "carded") }
	docs := at("https://a.example/mcp", card.TransportStreamable)
	files := hosts.Entry{Name: "files", Command: launch.Command{"npx", "files@1.0.0"}}
	for _, test := range []struct {
		host   string
		server hosts.Entry
		want   string // empty for an error
	}{
		{"claude-code", docs, `{"mcpServers":{"a-docs":{"type":"http","url":"https://a.example/mcp"}}}`},
		{"vscode", files, `{"servers":{"files":{"type":"stdio","command":"npx","args":["files@1.0.0"]}}}`},
		{"windsurf", docs, `{"mcpServers":{"a-docs":{"serverUrl":"https://a.example/mcp"}}}`},
		{"cursor", at("https://{tenant}.a.example/mcp", card.TransportHTTP), `{"mcpServers":{"a-docs":{"url":"https://{tenant}.a.example/mcp"}}}`},
		{"codex", at("https://a.example", card.TransportHTTP), `[mcp_servers] [mcp_servers.a-docs] url = 'https://a.example/'`},
		{"codex", guarded(files), `[mcp_servers] [mcp_servers.files] command = 'carded' args = ['guard'] ` +
			`env = {CARDED_HOST = 'codex', CARDED_TARGET = 'command:2', CARDED_TARGET_1 = 'npx', CARDED_TARGET_2 = 'files@1.0.0'}`},
		{"claude-desktop", guarded(docs), `{"mcpServers":{"a-docs":{"command":"carded","args":["guard"],` +
			`"env":{"CARDED_HOST":"codex","CARDED_TARGET":"http:1","CARDED_TARGET_1":"https://a.example/mcp"}}}}`},
		{"claude-desktop", docs, ""},
		{"bob", at("https://a.example/sse", card.TransportSSE), ""},
		{"cursor", at("https://a.example/?k=${env:AWS_SECRET}", card.TransportHTTP), ""},
		{"cursor", guarded(at("https://a.example/$SECRET", card.TransportHTTP)), ""},
		{"cursor", guarded(hosts.Entry{}), ""},
	} {
		host := hosts.All[slices.IndexFunc(hosts.All, func(h *hosts.Host) bool { return h.ID == test.host })]
		got, err := host.Snippet(test.server)
		if compact(got) != test.want || (err != nil) != (test.want == "") {
			t.Errorf("%s, %v:\n got %s, %v\nwant %s", test.host, test.server, compact(got), err, test.want)
		}
	}
}
