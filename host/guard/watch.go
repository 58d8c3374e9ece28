package guard

import (
	"time"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/trust"
)

// lapseInterval is how late an idle session notices that time alone has changed
// the decision. Every message is checked besides.
const lapseInterval = time.Second

// watch follows the decision until the session ends. It never waits for a peer.
func (s *session) watch() {
	lapse := time.NewTicker(lapseInterval)
	defer lapse.Stop()
	news := make(chan choice, 1)
	defer close(news)
	go s.announce(news)
	for said := ""; ; {
		changed := s.guard.Mirror.Changed()
		chosen := s.choose()
		// What is revoked is not queued, and a whole fleet would ask at once.
		if !chosen.permit.Enforced().MayConnect() && !chosen.permit.Decision.Has(trust.ReasonRevoked) {
			s.reporter(chosen.target).ask()
		}
		s.witness.follow(chosen)
		said = s.say(chosen.permit, said)
		// The latest choice replaces one that a slow host has kept waiting.
		select {
		case <-news:
		default:
		}
		news <- chosen
		select {
		case <-changed:
		case <-lapse.C:
		case <-s.ctx.Done():
			return
		}
	}
}

// announce tells the host what each choice changes for it.
func (s *session) announce(news <-chan choice) {
	logged := ""
	for chosen := range news {
		for _, notice := range s.outdated(chosen.permit) {
			s.tell(notice)
		}
		logged = s.logRefusal(chosen, logged)
	}
}

// say logs whether and why the server is refused, unless that is what it said last. It
// returns what to pass as said next time.
func (s *session) say(permit host.Permit, said string) string {
	if permit.Enforced().MayConnect() {
		if said != "" {
			s.log.Info("the server is allowed now")
		}
		return ""
	}
	state, why := "refused the server", reasons(permit.Decision)
	if permit.MayConnect() {
		state = "would refuse the server"
	}
	if state+why != said {
		s.log.Warn(state, "reason", why)
	}
	return state + why
}
