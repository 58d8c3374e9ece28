package config

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
)

var systemFiles = map[string][]string{
	"linux":   {"etc/claude-code/managed-mcp.json", "etc/codex/config.toml", "etc/gemini-cli/settings.json"},
	"darwin":  {"Library/Application Support/ClaudeCode/managed-mcp.json", "etc/codex/config.toml", "Library/Application Support/GeminiCli/settings.json"},
	"windows": {"files/ClaudeCode/managed-mcp.json", "data/OpenAI/Codex/config.toml", "data/gemini-cli/settings.json"},
}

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
			".mcp.json": "claude-code", "opencode.jsonc": "opencode", "repo/.github/mcp.json": "copilot", "gemini/.gemini/settings.json": "gemini",
			"home/.codex/work.config.toml": "codex", "moved.json": "gemini", "repo/a.code-workspace": "vscode", "repo/.devcontainer/a/devcontainer.json": "vscode",
			"repo/.kiro/agents/a.json": "kiro", "home/.config/devin/mcp_config.json": "devin", "repo/.devin/mcp_config.json": "devin",
			"home/.config/zed/settings.json": "zed", "repo/.roo/mcp.json": "roo", "home/.config/goose/config.yaml": "goose",
			appData + "/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json": "cline",
		}
		for i, name := range systemFiles[system] {
			want[name] = []string{"claude-code", "codex", "gemini"}[i]
		}
		root := t.TempDir()
		in := func(name string) string { return filepath.Join(root, filepath.FromSlash(name)) }
		present := map[string]string{"repo/.git": "", ".cursor/mcp.json": "above the repository", "repo/sub/.bob": "no folder"}
		maps.Copy(present, want)
		for name := range present {
			if err := os.MkdirAll(filepath.Dir(in(name)), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(in(name), nil, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		env := map[string]string{
			"HOME": in("home"), "APPDATA": in("roaming"), "CLAUDE_CONFIG_DIR": in("claude"), "CODEX_HOME": in("codex"),
			"GEMINI_CLI_HOME": in("gemini"), "GEMINI_CLI_SYSTEM_SETTINGS_PATH": in("moved.json"), "ProgramFiles": in("files"), "ProgramData": in("data"),
		}
		got := map[string]string{}
		for _, file := range (Machine{OS: system, Getenv: func(name string) string { return env[name] }, Dir: in("repo/sub"), Root: root}).Find() {
			got[filepath.ToSlash(file.Path[len(root)+1:])] += file.Host.ID
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", system, got, want)
		}
	}
}
