package audit

import (
	"slices"
	"strings"

	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/launch"
)

// environment is what an entry sets beside its URL or command. It may hold secrets.
type environment struct {
	// variables hold NAME=value.
	variables []string
	// keys are the entry's own that run a command or set variables unseen, such as headersHelper.
	keys []string
}

// environmentOf reports false if the entry has an env that does not list variables by name.
func environmentOf(entry *config.Node) (e environment, ok bool) {
	for _, member := range entry.Members() {
		if launch.ChangesCode(member.Key) && !member.IsEmpty() {
			e.keys = append(e.keys, member.Key)
		}
	}
	env := entry.Get("env")
	for _, member := range env.Members() {
		e.variables = append(e.variables, member.Key+"="+member.Text)
	}
	return e, env.Kind == config.Object || env.IsEmpty()
}

// codeNames returns the names of the variables that change what code runs, each once.
func codeNames(variables []string) (names []string) {
	for _, variable := range variables {
		if name, _, _ := strings.Cut(variable, "="); launch.ChangesCode(name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
