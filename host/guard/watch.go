package guard

import (
	"time"

	"github.com/carded-mcp/carded/host"
)

// lapseInterval is how late an idle session notices that time alone has changed
// the decision. Every message is checked besides.
const lapseInterval = time.Second

// watch follows the decision until the session ends. It never waits for a peer.
func (s *session) watch() {
	lapse := time.NewTicker(lapseInterval)
	defer lapse.Stop()
	for said := ""; ; {
		changed := s.guard.Mirror.Changed()
		chosen := s.choose()
		permit := chosen.permit
		if !permit.Enforced().MayConnect() {
			s.reporter(chosen.target).ask()
		}
		said = s.say(permit, said)
		if notices := s.outdated(permit); len(notices) > 0 {
			go func() {
				for _, notice := range notices {
					s.tell(notice)
				}
			}()
		}
		select {
		case <-changed:
		case <-lapse.C:
		case <-s.ctx.Done():
			return
		}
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

// view is what the host was told of one list.
type view struct {
	// refused means that it got an empty list, since the server was refused.
	refused     bool
	definitions listing
	shown       map[string]bool
	// cut means that the list came from a server that has since been cut off.
	cut bool
}

// holds reports whether the host would be told the same now.
func (v view) holds(permit host.Permit) bool {
	if v.cut {
		return false
	}
	if v.refused || !permit.MayConnect() {
		return v.refused != permit.MayConnect()
	}
	for name, entries := range v.definitions {
		if permit.AllowsFacts(entries.facts...) != v.shown[name] {
			return false
		}
	}
	return true
}

// outdateViews follows a cut. Another release may take over, with other lists.
func (s *session) outdateViews() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for list, v := range s.views {
		v.cut = true
		s.views[list] = v
	}
}

// outdated returns the notices for those lists that the host would now get in another form.
func (s *session) outdated(permit host.Permit) (notices []message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for list, v := range s.views {
		if v.holds(permit) {
			continue
		}
		if due := s.notices(list); len(due) > 0 {
			notices = append(notices, due...)
			s.views[list] = view{refused: !permit.MayConnect()}
		}
	}
	return notices
}
