package local

import (
	"slices"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

// Mirror is what choosing needs of a [host.Mirror].
type Mirror interface {
	Permit(trust.Locator) host.Permit
	Pin(argv []string) ([]string, bool)
}

// Command is a command as it was written, and without the paths that this machine does not need.
type Command struct{ written, bare launch.Command }

// Command looks at the files that argv names. What is done with the result touches none.
func (m Machine) Command(argv []string) Command { return Command{argv, m.WithBareNames(argv)} }

// Spellings returns the subject that a mirror needs for choosing, and for deciding on the choice.
func (c Command) Spellings() []trust.Locator {
	return []trust.Locator{host.Command(c.written...), host.Command(c.bare...)}
}

// Asked returns the spelling by which the command is judged: as it was written if that
// is allowed, or if it alone is revoked or known, and otherwise by its bare names.
func (c Command) Asked(mirror Mirror) launch.Command {
	if slices.Equal(c.written, c.bare) {
		return c.written
	}
	written, bare := permitOf(mirror, c.written), permitOf(mirror, c.bare)
	switch {
	case bare.Decision.Has(trust.ReasonRevoked):
		return c.bare
	case written.MayConnect(), written.Decision.Has(trust.ReasonRevoked),
		!written.Decision.Has(trust.ReasonUnknown) && bare.Decision.Has(trust.ReasonUnknown):
		return c.written
	}
	return c.bare
}

// Pinned returns what a guard would start now: [Command.Asked] if that is allowed or no
// approved release fits, and otherwise the same on the newest release that does. The
// result still needs a decision.
func (c Command) Pinned(mirror Mirror) launch.Command {
	asked := c.Asked(mirror)
	if permitOf(mirror, asked).MayConnect() {
		return asked
	}
	if pinned, ok := mirror.Pin(asked); ok {
		return pinned
	}
	return asked
}

// permitOf ignores monitor mode, which would make every spelling look as good as the approved one.
func permitOf(mirror Mirror, c launch.Command) host.Permit {
	return mirror.Permit(host.Command(c...)).Enforced()
}
