package packages

import (
	"time"

	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
)

// isRevoked reports whether a block or a revocation reaches what a server lists.
func isRevoked(s *view.State, server *trust.Server, now time.Time) bool {
	for _, decision := range s.Catalog.DecideLocators(server.Owner, server, now) {
		if decision.Has(trust.ReasonRevoked) {
			return true
		}
	}
	return false
}
