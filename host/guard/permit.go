package guard

import (
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/trust"
)

// permit returns the mirror's permit for a server, under the guard's own monitor mode.
func (g Guard) permit(locator trust.Locator) host.Permit {
	p := g.Mirror.Permit(locator)
	p.Monitored = p.Monitored || g.Monitor
	return p
}

// permit returns the permit that holds now, and cuts the link if it must go.
func (s *session) permit() host.Permit {
	s.mu.Lock()
	p, l := s.guard.permit(s.server.locator), s.link
	// A revocation stays in force when the lists that held it expire, or monitor mode would connect.
	if p.Decision.Has(host.ReasonUnavailable) && s.latest.Decision.Has(trust.ReasonRevoked) {
		p = s.latest
	}
	s.latest = p
	s.mu.Unlock()
	if l != nil && !p.MayConnect() {
		failCalls := s.drop(l, &RefusedError{p.Decision})
		go failCalls()
	}
	return p
}
