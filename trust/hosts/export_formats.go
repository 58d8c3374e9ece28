package hosts

// Export is a list that a host reads, and that can be written for it.
type Export struct {
	// Format names it in the API and on the command line.
	Format string
	// FileName is what the host calls the file, and Destination says where it belongs.
	FileName, Destination string
	// Keys lead to the settings that the export decides, in a file that may hold others.
	// Where an export lacks one of them, the file must lack it too.
	Keys [][]string
	// ByName means that the host admits a server only under a name that the list has.
	ByName bool

	write func(*writer) ([]byte, error)
}

// Disposition is the Content-Disposition of a download.
func (e *Export) Disposition() string { return `attachment; filename="` + e.FileName + `"` }

// MediaType is the Content-Type of a file.
func (s Syntax) MediaType() string { return "application/" + string(s) }

const (
	managedFile    = "managed-settings.json"
	copilotFolders = `/etc/github-copilot/, /Library/Application Support/GitHubCopilot/ or C:\Program Files\GitHubCopilot\`

	// ManagedOnlyKey keeps the users of Claude Code from adding to its allowlist. Copilot CLI reads
	// it as "no server of a user's", listed or not, so Copilot's export must not have it.
	ManagedOnlyKey = "allowManagedMcpServersOnly"
)

var (
	ruleKeys = [][]string{{"allowedMcpServers"}, {"deniedMcpServers"}}

	claudeCodeExport = Export{
		Format: "claude-code", FileName: managedFile, write: writeClaudeCode,
		Keys:        append([][]string{{ManagedOnlyKey}}, ruleKeys...),
		Destination: managedFile + ` in /etc/claude-code/, /Library/Application Support/ClaudeCode/ or C:\Program Files\ClaudeCode\`,
	}
	copilotExport = Export{
		Format: "copilot", FileName: managedFile, write: writeCopilot, Keys: ruleKeys,
		Destination: managedFile + " in " + copilotFolders + ", or in copilot/ of the .github-private repository",
	}
	// VS Code reads Copilot's file. The first release wrote the two further keys, which nothing reads.
	vsCodeExport = Export{
		Format: "vscode", FileName: managedFile, write: writeCopilot,
		Keys:        append([][]string{{"chat.mcp.allowedServers"}, {"chat.mcp.deniedServers"}}, ruleKeys...),
		Destination: managedFile + " in " + copilotFolders + ", which VS Code 1.130 or later shares with Copilot CLI",
	}
	geminiExport = Export{
		Format: "gemini", FileName: "settings.json", ByName: true, write: writeGemini, Keys: [][]string{{"mcp", "allowed"}},
		Destination: `settings.json in /etc/gemini-cli/, /Library/Application Support/GeminiCli/ or C:\ProgramData\gemini-cli\`,
	}
	codexExport = Export{
		Format: "codex", FileName: "requirements.toml", ByName: true, write: writeCodex, Keys: [][]string{{"mcp_servers"}},
		Destination: `requirements.toml in /etc/codex/ or %ProgramData%\OpenAI\Codex\`,
	}
	kiroExport = Export{
		Format: "kiro", FileName: "kiro.json", write: writeKiro, Keys: [][]string{{"servers"}},
		Destination: "a file served over HTTPS and named as Kiro's MCP registry URL; " +
			"the registry serves it as kiro.json under the organisation's base path",
	}
	bobExport = Export{
		Format: "bob", FileName: "mcp.json", write: writeBob, Keys: [][]string{{serversKey}},
		Destination: ".bob/mcp.json in a project, or ~/.bob/settings/mcp.json",
	}
)
