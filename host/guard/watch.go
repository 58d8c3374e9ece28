package guard

import "time"

// lapseInterval is how late an idle session notices that time alone has changed
// the decision. Every message is checked besides.
const lapseInterval = time.Second

// rule returns the ruling that holds now, and cuts the link if it must go.
func (s *session) rule() ruling {
	s.mu.Lock()
	s.ruling = s.guard.rule(s.server.locator).after(s.ruling)
	r, l := s.ruling, s.link
	s.mu.Unlock()
	if l != nil && !r.admits() {
		failCalls := s.drop(l, &RefusedError{r.Decision})
		go failCalls()
	}
	return r
}

// watch follows the decision until the session ends. It never waits for a peer.
func (s *session) watch() {
	lapse := time.NewTicker(lapseInterval)
	defer lapse.Stop()
	for said := ""; ; {
		changed := s.guard.Mirror.Changed()
		r := s.rule()
		if !r.approves() {
			s.reporter.ask()
		}
		said = s.say(r, said)
		if notices := s.outdated(r); len(notices) > 0 {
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

// say logs how things stand if that is not what was said last, and returns it.
func (s *session) say(r ruling, said string) string {
	if r.approves() {
		if said != "" {
			s.log.Info("the server is allowed now")
		}
		return ""
	}
	state, why := "refused the server", reasons(r.Decision)
	if r.admits() {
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
}

func (v view) holds(r ruling) bool {
	if v.refused || !r.admits() {
		return v.refused != r.admits()
	}
	for name, definitions := range v.definitions {
		if r.shows(definitions) != v.shown[name] {
			return false
		}
	}
	return true
}

// outdated returns the notices for those lists that the host would now get in another form.
func (s *session) outdated(r ruling) (notices []message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for list, v := range s.views {
		if v.holds(r) {
			continue
		}
		if due := s.notices(list); len(due) > 0 {
			notices = append(notices, due...)
			s.views[list] = view{refused: !r.admits()}
		}
	}
	return notices
}
