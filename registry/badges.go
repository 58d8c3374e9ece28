package registry

import (
	"time"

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
func (r *Registry) Badge(actor Actor, serverID string) (status string, err error) {
	now := r.now()
	err = r.view.read(now, func(s *state) error {
		server := s.catalog.Server(serverID)
		if err := s.mayShowBadge(actor, server); err != nil {
			return err
		}
		if server == nil || !actor.sees(server.Owner) {
			return noSuch("server")
		}
		status = s.badge(server, now)
		return nil
	})
	return status, err
}

// badge takes the worst of the ways to reach a server, so that a package cannot
// hide a revoked endpoint.
func (s *state) badge(server *trust.Server, now time.Time) string {
	var all trust.Decision
	for _, standing := range s.catalog.Standings(everyone, server, now) {
		all.Reasons = append(all.Reasons, standing.Reasons...)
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
