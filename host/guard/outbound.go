package guard

import (
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/carded-mcp/carded/internal/mcpwire"
)

// maxResends is how often a request goes to a new session of a server that keeps losing them.
const maxResends = 2

var errBusy = fmt.Errorf("more than %d requests are waiting for the server", maxPending)

// request takes a request of the host's.
func (s *session) request(m message) {
	c := newCall(m)
	if misspelt(m.Method) {
		s.tell(m.Fail(jsonrpc.CodeInvalidRequest, "carded: the method is misspelt"))
		return
	}
	if err := s.register(c); errors.Is(err, errBusy) {
		s.tell(failure(m, err))
		return
	} else if err != nil {
		s.tell(m.Fail(jsonrpc.CodeInvalidRequest, "carded: "+err.Error()))
		return
	}
	s.mu.Lock()
	switch m.Method {
	case mcpwire.MethodInitialize:
		s.hello = &m
	case tools.Method:
		c.isFirstListing, s.hasListedTools = !s.hasListedTools, true
	}
	s.mu.Unlock()
	s.dispatch(c)
}

// dispatch starts a call on its way. Whatever has to wait for the server does so in a
// goroutine, since the server may itself be waiting for the host's next message.
func (s *session) dispatch(c *call) {
	chosen := s.choose()
	if !chosen.permit.MayConnect() {
		s.witness.refused(chosen, s.clientOf(c).Text("name"))
		s.inBackground(c, func() { s.standIn(c, chosen) })
		return
	}
	l, err := s.connect(c)
	if err != nil {
		s.abort(c, err)
		return
	}
	if l.isReady() && s.admit(&inquiry{session: s, link: l, call: c, permit: chosen.permit}) {
		return
	}
	s.inBackground(c, func() {
		<-l.ready
		s.admit(&inquiry{session: s, link: l, call: c, permit: s.permit(), mayAsk: true})
	})
}

// inBackground does a call's work in a goroutine. These are counted apart from the calls,
// since a call that the host cancels frees its place at once.
func (s *session) inBackground(c *call, work func()) {
	select {
	case s.working <- struct{}{}:
		go func() {
			defer func() { <-s.working }()
			work()
		}()
	default:
		s.fail(c, errBusy)
	}
}

// admit sends a request on or refuses it, and returns false if it would first have to ask the server.
func (s *session) admit(q *inquiry) bool {
	c := q.call
	q.outgoing = c.message
	var err error
	if check := treatments[c.Method].admit; check != nil {
		err = check(q)
	}
	_, isHeldBack := errors.AsType[*heldBackError](err)
	switch {
	case errors.Is(err, errMustAsk):
		return false
	case errors.Is(err, mcpwire.ErrSessionGone):
		s.resend(q.link, c, err)
	case !q.permit.MayConnect():
		s.abort(c, &RefusedError{q.permit.Decision})
	case err == nil:
		s.send(q)
	case q.permit.Monitored:
		s.log.Warn("would refuse a call", "method", c.Method, "reason", err)
		s.send(q)
	case isHeldBack && isForStandIn(c.message):
		s.finish(c, c.Answer(standInResult(c.message, allowedNow)))
	default:
		s.log.Warn("refused a call", "method", c.Method, "reason", err)
		s.abort(c, err)
	}
	return true
}

// send is the only way by which a request reaches the server.
func (s *session) send(q *inquiry) {
	l, c := q.link, q.call
	if permit := s.permit(); !permit.MayConnect() {
		s.abort(c, &RefusedError{permit.Decision})
		return
	}
	s.mu.Lock()
	isDue, err := s.calls[mcpwire.Key(c.ID)] == c && c.link != l, l.failure
	if isDue && err == nil {
		c.link, c.changes, c.skills = l, l.changes, q.skills
	}
	s.mu.Unlock()
	switch {
	case !isDue:
	case errors.Is(err, mcpwire.ErrSessionGone):
		s.resend(l, c, err)
	case err != nil:
		s.abort(c, err)
	default:
		if err := l.Write(q.outgoing); err != nil {
			s.failSent(l, c, err)
		}
	}
}

// failSent handles a call that was given to a link, and that its transport failed.
func (s *session) failSent(l *link, c *call, err error) {
	switch {
	case !s.takeBack(l, c):
	case errors.Is(err, mcpwire.ErrNeverRan):
		s.resend(l, c, err)
	case l.lifetime.Err() != nil:
		s.abort(c, l.cause())
	default:
		s.abort(c, err)
	}
}

// resend gives a call that never ran to a new session, whose lists it is checked against anew.
// A request of our own fails instead, and the call that it was made for is sent again.
func (s *session) resend(l *link, c *call, cause error) {
	s.retire(l)
	s.mu.Lock()
	c.resends++
	mayResend := c.answer == nil && c.resends <= maxResends
	s.mu.Unlock()
	if !mayResend {
		s.abort(c, cause)
		return
	}
	s.dispatch(c)
}

// notice takes a notification or a response from the host.
func (s *session) notice(m message) {
	if _, isChecked := treatments[m.Method]; isChecked || misspelt(m.Method) {
		s.log.Warn("dropped a call that has no id")
		return
	}
	s.permit() // which cuts the link to a server that is no longer allowed
	s.mu.Lock()
	l := s.link
	pass := l != nil && l.isReady()
	switch m.Method {
	case "":
		key := mcpwire.Key(m.ID)
		pass = l != nil && l.asked[key]
		if pass {
			delete(l.asked, key)
		}
	case mcpwire.MethodInitialized:
		s.greeted = true
	case mcpwire.MethodCancelled:
		delete(s.calls, mcpwire.Key(m.Parameters().Get("requestId")))
	}
	s.mu.Unlock()
	if !pass {
		return
	}
	if err := l.Write(m); err != nil && l.lifetime.Err() == nil {
		s.log.Warn("a message did not reach the server", "error", err)
	}
}
