package config

import (
	"slices"
	"strings"
	"testing"
)

func TestOffsetsAreInTheFilesOwnBytes(t *testing.T) {
	for path, text := range map[string]string{
		"x.json": "{// caf\xe9\n\"mcpServers\": {\n\"a\": {\"command\": \"é\",\n\"args\": [\"-x\"]\n, \"env\": {\"K\": true}\n}}}",
		"x.toml": "# caf\xe9\n\n[mcp_servers.\"a\"]\ncommand = \"é\" # mine\nargs = [\"-x\"]\nenv={\"K\": true}",
	} {
		env := `{"K": true}`
		if path == "x.toml" {
			text, env = strings.Replace(text, env, "{K = true }", 1), "{K = true }"
		}
		for _, saved := range []string{text, "\uFEFF" + text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r")} {
			d, err := Named(path).Parse([]byte(saved))
			if err != nil {
				t.Fatal(err)
			}
			entry := d.Entries[0].Node
			got := []string{saved[entry.KeyStart:entry.KeyEnd]}
			for _, n := range slices.Concat(entry.Children, entry.Get("args").Children, entry.Get("env").Children) {
				got = append(got, saved[n.Start:n.End])
			}
			if want := []string{`"a"`, `"é"`, `["-x"]`, env, `"-x"`, "true"}; !slices.Equal(got, want) || d.Entries[0].Line != 3 {
				t.Errorf("%q: got %q at line %d", saved, got, d.Entries[0].Line)
			}
		}
	}
}
