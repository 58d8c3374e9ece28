package hosts

type codexRequirement struct {
	Identity codexIdentity `toml:"identity"`
}

type codexIdentity struct {
	URL string `toml:"url,omitempty"`
	// Command is never the plain string that Codex also takes. That ignores the
	// arguments, so allowing npx would allow every package.
	Command *codexCommand `toml:"command,omitempty,inline"`
}

type codexCommand struct {
	Executable string         `toml:"executable"`
	Args       []codexMatcher `toml:"args"`
}

type codexMatcher struct {
	Match string `toml:"match"`
	Value string `toml:"value"`
}

// writeCodex always writes the table: an empty one disables every server, and an
// absent one none.
func writeCodex(w *writer) ([]byte, error) {
	servers := map[string]codexRequirement{}
	w.eachEntry(commandsOf, func(it item, entry configEntry) {
		identity := codexIdentity{URL: entry.URL}
		if entry.Command != "" {
			identity.Command = &codexCommand{Executable: entry.Command, Args: []codexMatcher{}}
			for _, arg := range entry.Args {
				identity.Command.Args = append(identity.Command.Args, codexMatcher{"exact", arg})
			}
		}
		servers[it.Name] = codexRequirement{identity}
	})
	return encode(TOML, map[string]map[string]codexRequirement{"mcp_servers": servers})
}
