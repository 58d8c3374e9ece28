package wrap

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/trust/hosts"
)

const (
	claudeList = `{"allowManagedMcpServersOnly": true, "allowedMcpServers": [{"serverUrl": "new"}], "deniedMcpServers": []}`
	codexList  = "[mcp_servers]\n[mcp_servers.new]\n[mcp_servers.new.identity]\nurl = 'u'\n"
	codexLines = "[mcp_servers]\nnew = { identity = { url = \"u\" } }\n"
	geminiList = `{"mcp": {"allowed": ["new"]}}`
	geminiNone = `{"mcp": {"allowed": ["carded-allows-no-server"], "excluded": ["carded-allows-no-server"]}}`
)

// merges has an empty want where the file must be refused.
var merges = map[string]struct{ format, old, export, want string }{
	"only an export": {"claude-code", `{"allowedMcpServers": [{"serverUrl": "old"}]}`, claudeList, claudeList},
	"empty":          {"claude-code", "", claudeList, claudeList},
	"other keys": {
		"claude-code", "{\n\t// ours\n\t\"model\": 1e3, // kept\n\t\"allowedMcpServers\": [\n\t\t{\"serverUrl\": \"old\"}\n\t],\n}\n", claudeList,
		"{\n\t\"deniedMcpServers\": [],\n\t\"allowManagedMcpServersOnly\": true,\n\t// ours\n\t\"model\": 1e3, // kept\n" +
			"\t\"allowedMcpServers\": [\n\t\t{\n\t\t\t\"serverUrl\": \"new\"\n\t\t}\n\t],\n}\n",
	},
	"monitor mode": {
		"claude-code", "{\n  \"a\": 1,\n  \"deniedMcpServers\": [],\n  \"allowManagedMcpServersOnly\": true,\n  \"allowedMcpServers\": []\n}", `{"deniedMcpServers": []}`,
		"{\n  \"a\": 1,\n  \"deniedMcpServers\": []\n}",
	},
	"a denied name": {
		"copilot", `{"deniedMcpServers": [{"serverUrl": "old"}, {"serverName": "shell"}]}`, `{"deniedMcpServers": [{"serverUrl": "new"}]}`,
		`{"deniedMcpServers": [{ "serverName": "shell" }, { "serverUrl": "new" }]}`,
	},
	"only a comment":  {"gemini", "// ours\n", geminiList, "// ours\n\n{\n  \"mcp\": {\n    \"allowed\": [\n      \"new\"\n    ]\n  }\n}\n"},
	"empty braces":    {"copilot", "// ours\n{}", `{"deniedMcpServers": []}`, "// ours\n{\n  \"deniedMcpServers\": []\n}"},
	"released vscode": {"vscode", `{"a": 1, "chat.mcp.allowedServers": [], "chat.mcp.deniedServers": []}`, `{"allowedMcpServers": []}`, `{ "allowedMcpServers": [],"a": 1}`},
	"released gemini": {
		"gemini", `{"ui": {}, "mcp": {"allowed": ["a-b"]}, "mcpServers": {"a-b": {"httpUrl": "u"}}}`, geminiList, `{"ui": {}, "mcp": {"allowed": ["new"]}}`,
	},
	"an admin's own server": {
		"gemini", `{"mcp": {"allowed": ["corp"], "excluded": ["x"]}, "mcpServers": {"corp": {"httpUrl": "u"}}}`, geminiList,
		`{"mcp": {"allowed": ["new"], "excluded": ["x"]}, "mcpServers": {"corp": {"httpUrl": "u"}}}`,
	},
	"only an admin's exclusion": {"gemini", `{"mcp": {"allowed": ["a"], "excluded": ["x"]}}`, geminiList, `{"mcp": {"allowed": ["new"], "excluded": ["x"]}}`},
	"nothing allowed any more": {
		"gemini", `{"mcp": {"allowed": ["a"], "excluded": ["x"]}}`, geminiNone,
		`{"mcp": {"allowed": ["carded-allows-no-server"], "excluded": ["x", "carded-allows-no-server"]}}`,
	},
	"something allowed again": {
		"gemini", `{"mcp": {"allowed": ["carded-allows-no-server"], "excluded": ["x", "carded-allows-no-server"]}}`, geminiList,
		`{"mcp": {"allowed": ["new"], "excluded": ["x"]}}`,
	},
	"tables": {
		"codex", "# ours\nmodes = ['a']\n[mcp_servers.old.identity]\nurl = 'o'\n[rules] # kept\nx = 1\n[mcp_servers.'b]'.identity]\ncommand = {executable = 'x'}\n[mcp_servers]\n", codexList,
		"# ours\nmodes = ['a']\n[rules] # kept\nx = 1\n\n" + codexLines,
	},
	"dotted keys":          {"codex", "a = 1\nmcp_servers.old.identity.url = 'o'\nb = 2", codexList, "a = 1\nb = 2\n\n" + codexLines},
	"a table to take out":  {"codex", "a = 1\n" + codexList, "\n", "a = 1\n"},
	"broken JSON":          {"claude-code", `{"model": `, claudeList, ""},
	"broken TOML":          {"codex", "a = ", codexList, ""},
	"a list":               {"claude-code", `[1]`, claudeList, ""},
	"no room for our keys": {"gemini", `{"mcp": 1}`, geminiList, ""},
}

func TestPutExport(t *testing.T) {
	asSaved := map[string]func(string) string{
		"plain": func(s string) string { return s },
		"CRLF":  func(s string) string { return byteOrderMark + strings.ReplaceAll(s, "\n", "\r\n") },
	}
	for name, test := range merges {
		for variant, save := range asSaved {
			if variant != "plain" && !strings.Contains(test.old, "\n") {
				continue
			}
			path := filepath.Join(t.TempDir(), "settings")
			if err := os.WriteFile(path, []byte(save(test.old)), 0o640); err != nil {
				t.Fatal(err)
			}
			want := save(test.want)
			if test.want == "" {
				want = save(test.old)
			}
			for range 2 {
				_, err := PutExport(t.Context(), path, hosts.ByFormat(test.format), []byte(test.export))
				if got, _ := os.ReadFile(path); string(got) != want || (err != nil) != (test.want == "") {
					t.Errorf("%s, %s: %v\n got %q\nwant %q", name, variant, err, got, want)
					break
				}
			}
			if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode() != 0o640 {
				t.Errorf("%s: the mode is lost: %v", name, err)
			}
		}
	}
}

func TestAnExportNamesWhatItRemoves(t *testing.T) {
	path, h := filepath.Join(t.TempDir(), "new", "folders", "settings.json"), hosts.ByFormat("claude-code")
	old := `{"allowedMcpServers": [{"serverUrl": "new"}, {"serverName": "ours"}, {"serverCommand": ["tool", "hush"]}], "deniedMcpServers": [{"serverUrl": "https://u:hush@bad.example/hush"}]}`
	must(PutExport(t.Context(), path, h, []byte(old)))
	want := []string{
		"Removed from allowedMcpServers what the export does not have (2): ours, tool.",
		"Removed from deniedMcpServers what the export does not have (1): bad.example.",
	}
	for range 2 {
		if notes := must(PutExport(t.Context(), path, h, []byte(claudeList))); !slices.Equal(notes, want) {
			t.Errorf("got %q, want %q", notes, want)
		}
		want = nil
	}
}

// FuzzMergeExport wants a merge to be refused, or to give the export's keys and be repeatable.
func FuzzMergeExport(f *testing.F) {
	exports := map[string]string{"claude-code": claudeList, "codex": codexList, "gemini": geminiList}
	for _, test := range merges {
		f.Add(test.format, test.old)
	}
	f.Fuzz(func(t *testing.T, format, text string) {
		if exports[format] == "" {
			return
		}
		file := config.File{Host: hosts.ByFormat(format)}
		old, err := file.Parse([]byte(text))
		if err != nil {
			return
		}
		data, _, err := mergeExport(old, []byte(exports[format]))
		if err != nil {
			return
		}
		merged, err := file.Parse(data)
		if err != nil {
			t.Fatalf("%v in %q", err, data)
		}
		export, _ := file.Parse([]byte(exports[format]))
		for _, path := range file.Host.Export.Keys {
			if len(deniedNames(path, valueAt(old.Top, path))) == 0 && !sameValue(valueAt(merged.Top, path), valueAt(export.Top, path)) {
				t.Errorf("%v is not the export's in %q", path, data)
			}
		}
		if again, _, err := mergeExport(merged, []byte(exports[format])); err != nil || len(again) > len(data)+len(exports[format]) {
			t.Errorf("merged again, %q gives %q, %v", data, again, err)
		}
	})
}
