package browse

import (
	"time"

	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
)

// The statuses that a badge shows, from the worst.
const (
	BadgeRevoked          = "revoked"
	BadgeInvalidSignature = "invalid signature"
	BadgeWithdrawn        = "withdrawn"
	BadgeStale            = "stale"
	BadgeListed           = "listed"
	BadgeSigned           = "signed"
)

// Badge says in a word how a server stands with the registry. It is about no
// organisation's approval.
func (b *Servers) Badge(actor access.Actor, serverID string) (status string, err error) {
	now := b.view.Now()
	err = b.view.Read(now, func(s *view.State) error {
		server := s.Catalog.Server(serverID)
		if err := b.gate.MaySeeBadge(s, actor, server); err != nil {
			return err
		}
		if server == nil || !actor.Sees(server.Owner) {
			return failure.NoSuch("server")
		}
		status = badge(s, server, now)
		return nil
	})
	return status, err
}

// badge takes the worst of a server's locators, so that a package cannot
// hide a revoked endpoint.
func badge(s *view.State, server *trust.Server, now time.Time) string {
	var all trust.Decision
	for _, decision := range s.Catalog.DecideLocators(view.Everyone, server, now) {
		all.Reasons = append(all.Reasons, decision.Reasons...)
	}
	switch {
	case all.Has(trust.ReasonRevoked):
		return BadgeRevoked
	case all.Has(trust.ReasonInvalidSignature):
		return BadgeInvalidSignature
	case all.Has(trust.ReasonDelisted):
		return BadgeWithdrawn
	case all.Has(trust.ReasonStale):
		return BadgeStale
	case server.SignsOwnAddress():
		return BadgeSigned
	}
	return BadgeListed
}
