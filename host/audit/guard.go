package audit

import (
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust/hosts"
)

// guardValueFlags are the guard's flags whose value can look like a server: a URL
// or a variable.
var guardValueFlags = []string{"--url", "--token", "--org", "--header", "-H", "--key", "--cache-dir"}

// behindGuard returns what the arguments of `carded guard` lead to. After a flag
// that it does not know, it takes whatever could be the server for one, so that a
// flag's value never stands in for the real thing.
func behindGuard(args []string, guards int) []target {
	var targets []target
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--" && i+1 < len(args):
			return append(targets, seeThrough([]card.Command{args[i+1:]}, guards)...)
		case slices.Contains(guardValueFlags, arg):
			i++
		case !strings.HasPrefix(arg, "-") && (strings.Contains(arg, "://") || hosts.HasVariable(arg)):
			targets = append(targets, urlTarget(arg))
		}
	}
	return targets
}
