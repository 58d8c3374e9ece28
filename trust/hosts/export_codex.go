package hosts

import "github.com/carded-mcp/carded/internal/plural"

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

// writeCodex writes the table even if it is empty: that disables every server, and an
// absent one none. Codex looks an entry up by its name, and has no wildcard for that.
func writeCodex(w *writer) ([]byte, error) {
	servers := map[string]codexRequirement{}
	switch {
	case w.Monitor:
		w.monitorWithoutDenyList()
		return []byte("\n"), nil
	case w.guarded != nil:
		names := w.guardedNames()
		for _, name := range names {
			servers[name] = codexRequirement{codexIdentity{Command: codexCommandOf(GuardArgv(w.guarded.Programs[0]))}}
		}
		w.admitNames(names)
		w.summary = "The list allows only the guard, started as " + w.guarded.Programs[0] + ", under " + plural.Count(len(names), "name") + "."
		w.note("Codex disables an entry of any other name, wrapped or not, until an export lists that name.")
	default:
		w.eachEntry(commandsOf, func(it item, entry configEntry) {
			servers[it.Name] = codexRequirement{codexIdentity{URL: entry.URL, Command: codexCommandOf(it.Command)}}
		})
	}
	return encode(TOML, map[string]map[string]codexRequirement{"mcp_servers": servers})
}

func codexCommandOf(argv []string) *codexCommand {
	if len(argv) == 0 {
		return nil
	}
	command := &codexCommand{Executable: argv[0], Args: []codexMatcher{}}
	for _, arg := range argv[1:] {
		command.Args = append(command.Args, codexMatcher{"exact", arg})
	}
	return command
}
