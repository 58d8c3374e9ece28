package hosts

import (
	"path"
	"slices"
)

// Known is every host whose files can be read. It must not be changed.
var Known = slices.Concat(All, others)

var (
	openCodeDir = SystemDir{"/etc/opencode", "/Library/Application Support/opencode", "ProgramData/opencode"}
	gooseDir    = SystemDir{"/etc/goose", "/etc/goose", "ProgramData/goose"}
	anyURLField = []string{"httpUrl", "serverUrl", "url"}
)

// others are the hosts for which no entry or list is written.
var others = []*Host{{
	ID: "zed", Name: "Zed", Syntax: JSON,
	UserFiles: []File{
		{XDGConfig, "zed/settings.json"}, {Home, ".config/zed/settings.json"}, {"APPDATA", "Zed/settings.json"},
		{Home, ".var/app/dev.zed.Zed/config/zed/settings.json"},
	},
	ProjectFiles: []string{".zed/settings.json"},
	Roots:        [][]string{{"context_servers"}},
	Off:          notEnabled,
	URLFields:    urlField,
}, {
	ID: "opencode", Name: "opencode", Syntax: JSON,
	UserFiles: slices.Concat(
		filesIn(XDGConfig, "opencode/opencode.json", "opencode/opencode.jsonc", "opencode/config.json"),
		filesIn(Home, ".opencode/opencode.json", ".opencode/opencode.jsonc"),
		filesIn("OPENCODE_CONFIG_DIR", "opencode.json", "opencode.jsonc"), filesIn("OPENCODE_CONFIG", "")),
	ProjectFiles:    []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"},
	AboveRepository: true,
	SystemFiles:     []SystemFile{{Dir: openCodeDir, Name: "opencode.json"}, {Dir: openCodeDir, Name: "opencode.jsonc"}},
	Roots:           [][]string{{"mcp"}, {"mcp", "servers"}},
	MixedRoots:      true,
	Off:             notEnabled,
	URLFields:       urlField,
}, {
	ID: "amp", Name: "Amp", Syntax: JSON,
	UserFiles:    []File{{XDGConfig, "amp/settings.json"}, {XDGConfig, "amp/settings.jsonc"}, {"AMP_SETTINGS_FILE", ""}},
	ProjectFiles: []string{".amp/settings.json", ".amp/settings.jsonc"},
	Roots:        [][]string{{"amp.mcpServers"}},
	URLFields:    urlField,
}, {
	ID: "goose", Name: "Goose", Syntax: YAML,
	UserFiles:   []File{{XDGConfig, "goose/config.yaml"}, {AppData, "Block/goose/config/config.yaml"}, {"GOOSE_PATH_ROOT", "config/config.yaml"}},
	SystemFiles: []SystemFile{{Dir: gooseDir, Name: "config.yaml"}},
	Roots:       [][]string{{"extensions"}},
	MixedRoots:  true,
	Off:         notEnabled,
	URLFields:   urlField,
},
	usual("devin", "Devin",
		slices.Concat(filesIn(XDGConfig, "devin/mcp_config.json", "devin/config.json"), filesIn("APPDATA", "devin/mcp_config.json", "devin/config.json")),
		".devin/mcp_config.json", ".devin/mcp_config.local.json", ".devin/config.json", ".devin/config.local.json"),
	switchable("roo", "Roo Code", inAnyEditor("rooveterinaryinc.roo-cline/settings/*mcp_settings.json"), ".roo/mcp.json"),
	switchable("cline", "Cline", append(inAnyEditor("saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
		File{Home, ".cline/data/settings/cline_mcp_settings.json"}, File{"CLINE_MCP_SETTINGS_PATH", ""})),
	switchable("kilo", "Kilo Code", append(inAnyEditor("kilocode.kilo-code/settings/mcp_settings.json"), File{XDGConfig, "kilo/kilo.json"}, File{XDGConfig, "kilo/kilo.jsonc"}),
		".kilocode/mcp.json", "kilo.json", "kilo.jsonc"),
	usual("continue", "Continue",
		filesIn(Home, ".continue/config.yaml", ".continue/config.json", ".continue/mcpServers/*.json", ".continue/mcpServers/*.yaml", ".continue/mcpServers/*.yml"),
		".continue/mcpServers/*.json", ".continue/mcpServers/*.yaml", ".continue/mcpServers/*.yml"),
	switchable("amazon-q", "Amazon Q", filesIn(Home, ".aws/amazonq/mcp.json", ".aws/amazonq/default.json", ".aws/amazonq/agents/*.json", ".aws/amazonq/cli-agents/*.json"),
		".amazonq/mcp.json", ".amazonq/default.json", ".amazonq/agents/*.json", ".amazonq/cli-agents/*.json"),
	usual("junie", "JetBrains Junie", filesIn(Home, ".junie/mcp/mcp.json"), ".junie/mcp/mcp.json"),
	usual("lm-studio", "LM Studio", filesIn(Home, ".lmstudio/mcp.json", ".cache/lm-studio/mcp.json")),
	switchable("antigravity", "Antigravity", filesIn(Home, ".gemini/config/mcp_config.json", ".gemini/antigravity/mcp_config.json")),
	usual("qwen", "Qwen Code", filesIn(Home, ".qwen/settings.json"), ".qwen/settings.json"),
	switchable("factory", "Factory", filesIn(Home, ".factory/mcp.json"), ".factory/mcp.json"),
	usual("trae", "Trae", filesIn(AppData, "Trae/User/mcp.json"), ".trae/mcp.json"),
}

// usual returns a host that keeps its servers as most do.
func usual(id, name string, userFiles []File, projectFiles ...string) *Host {
	return &Host{ID: id, Name: name, Syntax: JSON, UserFiles: userFiles, ProjectFiles: projectFiles, Roots: usualRoot, URLFields: anyURLField}
}

// switchable returns a [usual] host that obeys "disabled".
func switchable(id, name string, userFiles []File, projectFiles ...string) *Host {
	h := usual(id, name, userFiles, projectFiles...)
	h.Off = disabled
	return h
}

func filesIn(dir string, paths ...string) (files []File) {
	for _, name := range paths {
		files = append(files, File{dir, name})
	}
	return files
}

// inVSCode returns files below the User folder of each build of VS Code, and of its remote server.
func inVSCode(paths ...string) (files []File) {
	for _, user := range []File{
		{AppData, "Code/User"}, {AppData, "Code - Insiders/User"}, {AppData, "Code - OSS/User"}, {AppData, "VSCodium/User"},
		{Home, ".vscode-server/data/User"}, {Home, ".vscode-server-insiders/data/User"},
		{Home, ".var/app/com.visualstudio.code/config/Code/User"}, {"VSCODE_PORTABLE", "user-data/User"}, {"VSCODE_APPDATA", "Code/User"},
	} {
		for _, name := range paths {
			files = append(files, File{user.Dir, path.Join(user.Path, name)})
		}
	}
	return files
}

// inAnyEditor returns an extension's file in VS Code, and in the editors that are made from it.
func inAnyEditor(name string) []File {
	name = "globalStorage/" + name
	return append(inVSCode(name), filesIn(AppData, "Cursor/User/"+name, "Windsurf/User/"+name, "Kiro/User/"+name)...)
}
