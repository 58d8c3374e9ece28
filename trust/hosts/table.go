package hosts

import (
	"slices"

	"github.com/carded-mcp/carded/card"
)

const (
	stdio      = card.TransportStdio
	streamable = card.TransportStreamable
	sse        = card.TransportSSE

	serversKey = "mcpServers"
)

var (
	usualRoot = [][]string{{serversKey}}
	urlField  = []string{"url"}
	typed     = map[string]Spelling{stdio: {Type: "stdio"}, streamable: {"http", urlField}, sse: {"sse", urlField}}
	untyped   = map[string]Spelling{stdio: {}, streamable: {Fields: urlField}, sse: {Fields: urlField}}

	disabled   = Switch{"disabled", "true"}
	notEnabled = Switch{"enabled", "false"}
)

var (
	claudeDir = SystemDir{"/etc/claude-code", "/Library/Application Support/ClaudeCode", "ProgramFiles/ClaudeCode"}
	codexDir  = SystemDir{"/etc/codex", "/etc/codex", "ProgramData/OpenAI/Codex"}
	geminiDir = SystemDir{"/etc/gemini-cli", "/Library/Application Support/GeminiCli", "ProgramData/gemini-cli"}

	geminiSettings = SystemFile{geminiDir, "settings.json", "GEMINI_CLI_SYSTEM_SETTINGS_PATH"}
)

// All is every host for which an entry can be written. It must not be changed.
var All = []*Host{{
	ID: "claude-code", Name: "Claude Code", Syntax: JSON,
	UserFiles:    []File{{Home, ".claude.json"}, {"CLAUDE_CONFIG_DIR", ".claude.json"}},
	ProjectFiles: []string{".mcp.json"}, AboveRepository: true,
	SystemFiles: []SystemFile{{Dir: claudeDir, Name: "managed-mcp.json"}, {Dir: claudeDir, Name: "managed-settings.json"}, {Dir: claudeDir, Name: "managed-settings.d/*.json"}},
	Roots:       [][]string{{serversKey}, {"projects", AnyKey, serversKey}, {"managedMcpServers"}},
	URLFields:   urlField,
	Transports:  typed,
	Export:      &claudeCodeExport,
}, {
	ID: "claude-desktop", Name: "Claude Desktop", Syntax: JSON,
	UserFiles:  []File{{AppData, "Claude/claude_desktop_config.json"}, {"LOCALAPPDATA", "Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json"}},
	Roots:      usualRoot,
	URLFields:  urlField,
	Transports: map[string]Spelling{stdio: {}},
}, {
	ID: "vscode", Name: "VS Code", Syntax: JSON,
	UserFiles: append(inVSCode("mcp.json", "settings.json", "profiles/*/mcp.json", "profiles/*/settings.json", "../Machine/settings.json"),
		File{XDGConfig, "github-copilot/intellij/mcp.json"}, File{"LOCALAPPDATA", "github-copilot/intellij/mcp.json"}),
	ProjectFiles: []string{
		".vscode/mcp.json", ".vscode/settings.json", "*.code-workspace", ".vscode/*.code-workspace", ".vs/mcp.json",
		".devcontainer.json", ".devcontainer/devcontainer.json", ".devcontainer/*/devcontainer.json",
	},
	Roots: [][]string{
		{"servers"}, {"mcp", "servers"}, {"mcp.servers"}, {"settings", "mcp", "servers"}, {"settings", "mcp.servers"},
		{"customizations", "vscode", "mcp", "servers"},
		{"customizations", "vscode", "settings", "mcp", "servers"}, {"customizations", "vscode", "settings", "mcp.servers"},
	},
	URLFields:  urlField,
	Transports: typed,
	Export:     &vsCodeExport,
}, {
	ID: "copilot", Name: "Copilot CLI", Syntax: JSON,
	UserFiles:    []File{{Home, ".copilot/mcp-config.json"}, {"COPILOT_HOME", "mcp-config.json"}, {"XDG_CONFIG_HOME", ".copilot/mcp-config.json"}},
	ProjectFiles: []string{".github/mcp.json"},
	Roots:        usualRoot,
	URLFields:    urlField,
	Transports:   typed,
	Export:       &copilotExport,
}, {
	ID: "cursor", Name: "Cursor", Syntax: JSON,
	UserFiles:    []File{{Home, ".cursor/mcp.json"}},
	ProjectFiles: []string{".cursor/mcp.json"},
	Roots:        usualRoot,
	URLFields:    urlField,
	Transports:   untyped,
}, {
	ID: "windsurf", Name: "Windsurf", Syntax: JSON,
	UserFiles:  []File{{Home, ".codeium/windsurf/mcp_config.json"}, {Home, ".codeium/windsurf-next/mcp_config.json"}, {Home, ".codeium/mcp_config.json"}},
	Roots:      usualRoot,
	Off:        disabled,
	URLFields:  []string{"serverUrl", "url"},
	Transports: map[string]Spelling{stdio: {}, streamable: {Fields: []string{"serverUrl"}}, sse: {Fields: []string{"serverUrl"}}},
}, {
	ID: "gemini", Name: "Gemini CLI", Syntax: JSON,
	UserFiles: slices.Concat(
		filesIn(Home, ".gemini/settings.json", ".gemini/extensions/*/gemini-extension.json"),
		filesIn("GEMINI_CLI_HOME", ".gemini/settings.json", ".gemini/extensions/*/gemini-extension.json")),
	SystemFiles:  []SystemFile{geminiSettings, {geminiDir, "system-defaults.json", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"}},
	NameList:     &geminiSettings,
	ProjectFiles: []string{".gemini/settings.json"},
	Roots:        usualRoot,
	URLFields:    []string{"httpUrl", "url"},
	FirstURLWins: true,
	Transports:   map[string]Spelling{stdio: {}, streamable: {Fields: []string{"httpUrl"}}, sse: {"sse", urlField}},
	Export:       &geminiExport,
}, {
	ID: "codex", Name: "Codex", Syntax: TOML,
	UserFiles: slices.Concat(
		filesIn(Home, ".codex/config.toml", ".codex/*.config.toml", ".codex/managed_config.toml", ".codex/agents/*.toml"),
		filesIn("CODEX_HOME", "config.toml", "*.config.toml", "managed_config.toml", "agents/*.toml")),
	SystemFiles:  []SystemFile{{Dir: codexDir, Name: "config.toml"}, {Dir: codexDir, Name: "managed_config.toml"}},
	NameList:     &SystemFile{Dir: codexDir, Name: "requirements.toml"},
	ProjectFiles: []string{".codex/config.toml", ".codex/agents/*.toml"},
	Roots:        [][]string{{"mcp_servers"}}, MergesEntries: true,
	Off:        notEnabled,
	URLFields:  urlField,
	Transports: map[string]Spelling{stdio: {}, streamable: {Fields: urlField}},
	Export:     &codexExport,
}, {
	ID: "kiro", Name: "Kiro", Syntax: JSON,
	UserFiles: slices.Concat(
		filesIn(Home, ".kiro/settings/mcp.json", ".kiro/agents/*.json", ".kiro/powers/installed/*/mcp.json"),
		filesIn("KIRO_HOME", "settings/mcp.json", "agents/*.json")),
	ProjectFiles: []string{".kiro/settings/mcp.json", ".kiro/agents/*.json"},
	Roots:        [][]string{{serversKey}, {"powers", serversKey}},
	Off:          disabled,
	URLFields:    urlField,
	Transports:   untyped,
	Export:       &kiroExport,
}, {
	ID: "bob", Name: "IBM Bob", Syntax: JSON,
	// Bob's releases keep the user's file in different places, and its shell and its IDE
	// read the URL from different fields.
	UserFiles: []File{
		{Home, ".bob/settings/mcp.json"}, {Home, ".bob/settings/mcp_settings.json"},
		{Home, ".bob/mcp_settings.json"}, {Home, ".bob/mcp.json"},
	},
	ProjectFiles: []string{".bob/mcp.json"},
	Roots:        usualRoot,
	Off:          disabled,
	URLFields:    []string{"httpURL", "httpUrl", "url"},
	Transports:   map[string]Spelling{stdio: {}, streamable: {"streamable-http", []string{"url", "httpURL"}}},
	Export:       &bobExport,
}}
