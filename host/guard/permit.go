package guard

import (
	"cmp"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/trust"
)

// permit returns the mirror's permit for a server, under the guard's own monitor mode.
func (g Guard) permit(locator trust.Locator) host.Permit {
	p := g.Mirror.Permit(locator)
	p.Monitored = p.Monitored || g.Monitor
	return p
}

// choice is a target with its permit.
type choice struct {
	target
	permit host.Permit
}

// permit returns the permit that holds now, and cuts the link if it must go.
func (s *session) permit() host.Permit { return s.choose().permit }

// choose returns the target that is running or, if none is, the one that would be
// started. It cuts a link whose target is no longer allowed, and then chooses anew, since
// another release may be.
func (s *session) choose() choice {
	for {
		s.mu.Lock()
		l := cmp.Or(s.link, s.retired)
		c := s.decide(l)
		s.latest = c
		s.mu.Unlock()
		if l == nil || c.permit.MayConnect() {
			return c
		}
		s.log.Warn("cut the connection to the server", "reason", reasons(c.permit.Decision))
		s.outdateViews()
		failCalls := s.drop(l, &RefusedError{c.permit.Decision})
		go failCalls()
	}
}

// decide needs the session's lock. The link may be nil.
func (s *session) decide(l *link) choice {
	var c choice
	if l != nil {
		c.target = l.target
	} else {
		c.target = s.server.choose(s.guard.Mirror)
	}
	c.permit = s.heldSignIn.applyTo(s.guard.permit(c.locator))
	// When the lists expire, a revocation and a pin stay in force. Monitor mode would
	// otherwise start what is revoked.
	if c.permit.Decision.Has(host.ReasonUnavailable) {
		if s.latest.permit.Decision.Has(trust.ReasonRevoked) {
			return s.latest
		}
		if l == nil && s.latest.dial != nil {
			c.target = s.latest.target
		}
	}
	return c
}
