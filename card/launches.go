package card

import (
	"slices"

	"github.com/carded-mcp/carded/launch"
)

// Launch is one of a server's packages or commands, with what an approval keeps of it.
type Launch struct {
	// Key is that of the fact: a package URL or a command line.
	Key string `json:"key"`
	// Command starts it, and may hold placeholders. A package has none if the server
	// lists a command for it, or if no command can say all that its card does.
	Command string `json:"command,omitempty"`
	// Hashed means that a hash of its file pins a package, whatever its version says.
	Hashed bool `json:"hashed,omitzero"`
}

// Launches returns the surface's packages and commands.
func (s Surface) Launches() (all []Launch) {
	started := map[string]bool{}
	for _, line := range s.Facts.Of(KindCommand).Keys() {
		all = append(all, Launch{Key: line, Command: line})
		if command, err := launch.ParseCommand(line); err == nil {
			for _, pkg := range launch.Read(command).Packages {
				started[pkg.Name()] = true
			}
		}
	}
	for forms := range s.Facts.Of(KindPackage).subjects() {
		listed := Launch{Key: forms[0].Key}
		pkg, _ := launch.ParsePackage(listed.Key) // only one that parses becomes a fact
		if command, ok := launch.CommandFor(pkg); ok && !started[pkg.Name()] && !slices.ContainsFunc(forms, Fact.hasSettings) {
			listed.Command = command.String()
		}
		all = append(all, listed)
	}
	return all
}
