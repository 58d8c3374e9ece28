package cli

import (
	"strings"

	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

// LocatorOf reads arguments as a package URL, a server's URL, or else a command.
func LocatorOf(args ...string) trust.Locator {
	switch first := args[0]; {
	case len(args) == 1 && strings.HasPrefix(first, "pkg:"):
		return trust.Locator{Package: first}
	case len(args) == 1 && strings.Contains(first, "://"):
		return trust.Locator{Endpoint: first}
	}
	return trust.Locator{Command: launch.Command(args).String()}
}
