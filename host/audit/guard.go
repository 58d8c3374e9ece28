package audit

import (
	"slices"
	"strings"

	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust/hosts"
)

// guardValueFlags are the guard's flags whose value can look like a server: a URL
// or a variable.
var guardValueFlags = []string{"--url", "--token", "--org", "--registry-key", "--header", "--header-env", "--client-id", "--client-secret", "--callback-port"}

// behindGuard returns what the arguments of `carded guard` lead to. After a flag
// that it does not know, it takes whatever could be the server for one, so that a
// flag's value never stands in for the real thing.
func behindGuard(args []string, guards int) []target {
	var targets []target
	if dashes := slices.Index(args, "--"); dashes >= 0 && dashes+1 < len(args) {
		args, targets = args[:dashes], seeThrough([]launch.Command{args[dashes+1:]}, guards)
	}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case slices.Contains(guardValueFlags, arg):
			i++
		case !strings.HasPrefix(arg, "-") && (strings.Contains(arg, "://") || hosts.HasVariable(arg)):
			targets = append(targets, urlTarget(arg))
		}
	}
	return targets
}
