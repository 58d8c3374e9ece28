package present

import (
	"cmp"

	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/trust"
)

// Revocation says, after a verb, what is now denied and for whom.
func Revocation(p *terminal.Printer, verb string, r trust.Revocation) {
	p.Linef("%s the %s for %s, as %s.", verb, r.Target, cmp.Or(r.Org, "every organisation"), r.ID)
	p.Lines("  covers ", r.Addresses)
}
