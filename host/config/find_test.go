package config

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
)

func TestFind(t *testing.T) {
	for system, appData := range map[string]string{"linux": "home/.config", "darwin": "home/Library/Application Support", "windows": "roaming"} {
		want := map[string]string{
			"home/.claude.json": "claude-code", "claude/.claude.json": "claude-code", "repo/.mcp.json": "claude-code",
			appData + "/Claude/claude_desktop_config.json": "claude-desktop",
			appData + "/Code/User/mcp.json":                "vscode", appData + "/Code/User/profiles/a/mcp.json": "vscode", "repo/sub/.vscode/mcp.json": "vscode",
			"home/.copilot/mcp-config.json": "copilot", "home/.codeium/windsurf/mcp_config.json": "windsurf",
			"home/.cursor/mcp.json": "cursor", "repo/.cursor/mcp.json": "cursor",
			"home/.gemini/settings.json": "gemini", "repo/.gemini/settings.json": "gemini",
			"home/.codex/config.toml": "codex", "codex/config.toml": "codex", "repo/.codex/config.toml": "codex",
			"home/.kiro/settings/mcp.json": "kiro", "repo/.kiro/settings/mcp.json": "kiro",
			"home/.bob/mcp.json": "bob", "home/.bob/mcp_settings.json": "bob", "repo/.bob/mcp.json": "bob",
			"home/.bob/settings/mcp.json": "bob", "home/.bob/settings/mcp_settings.json": "bob",
		}
		root := t.TempDir()
		in := func(name string) string { return filepath.Join(root, filepath.FromSlash(name)) }
		present := map[string]string{"repo/.git": "", ".mcp.json": "above the repository", "repo/sub/.bob": "no folder"}
		maps.Copy(present, want)
		for name := range present {
			if err := os.MkdirAll(filepath.Dir(in(name)), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(in(name), nil, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		env := map[string]string{"HOME": in("home"), "APPDATA": in("roaming"), "CLAUDE_CONFIG_DIR": in("claude"), "CODEX_HOME": in("codex")}
		got := map[string]string{}
		for _, file := range (Machine{OS: system, Getenv: func(name string) string { return env[name] }, Dir: in("repo/sub")}).Find() {
			got[filepath.ToSlash(file.Path[len(root)+1:])] += file.Host.ID
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", system, got, want)
		}
	}
}
