package present

import (
	"cmp"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// Revocation says, after a verb, what is now denied and for whom, and what is not.
func Revocation(p *terminal.Printer, verb string, r v1.RevocationResult) {
	p.Linef("%s the %s for %s, as %s.", verb, r.Target, cmp.Or(r.Org, "every organisation"), r.ID)
	if r.Repeated {
		p.Linef("This was recorded already, so nothing was done again.")
	}
	p.Lines("  covers ", r.Addresses)
	effect(p, r.Effect)
}

// Lifting says what the end of a revocation has freed, and what it has not.
func Lifting(p *terminal.Printer, r v1.RevocationResult) {
	p.Linef("Lifted the revocation of the %s.", r.Target)
	effect(p, r.Effect)
}

func effect(p *terminal.Printer, e v1.RevocationEffect) {
	p.Linef("%s", e.Message)
	for _, server := range e.Servers {
		p.Linef("  %s  %s", server.ID, server.Name)
	}
	p.Lines("", slices.Concat(e.Exceptions, e.Scope))
}
