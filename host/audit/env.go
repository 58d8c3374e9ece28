package audit

import (
	"slices"
	"strings"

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
func environmentOf(entry *node) (e environment, ok bool) {
	for _, member := range entry.members() {
		if launch.ChangesCode(member.key) && !member.isEmpty() {
			e.keys = append(e.keys, member.key)
		}
	}
	env := entry.get("env")
	for _, member := range env.members() {
		e.variables = append(e.variables, member.key+"="+member.text)
	}
	return e, env.kind == object || env.isEmpty()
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
