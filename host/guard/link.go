package guard

import (
	"context"
	"fmt"
	"sync"

	"github.com/carded-mcp/carded/internal/mcpwire"
)

// link is one connection to the server.
type link struct {
	mcpwire.Conn
	// target stays the same while the link lasts, whatever is approved meanwhile.
	target   target
	lifetime context.Context
	cut      context.CancelCauseFunc
	// close ends the connection in good order, and returns once that is done.
	close func()
	// ready is closed once the link has caught up with the session, or failed to.
	ready chan struct{}
	// reading lets calls that arrive together share one reading of a list.
	reading sync.Mutex

	// The session's lock guards the rest.

	// failure is set once the link has been dropped.
	failure error
	// asked holds the keys of the server's requests that await an answer.
	asked    map[string]bool
	listings map[*list]datedListing
	// changes counts the server's notices that a list has changed.
	changes int
	// greeted means that the server has sent a greeting. declared has the lists that one named,
	// or of which the server has shown entries.
	greeted  bool
	declared map[*list]bool
}

// outdate drops the copies of some topics' lists. The session's lock must be held.
func (l *link) outdate(topics ...*topic) {
	for _, topic := range topics {
		l.changes++
		for _, list := range topic.lists {
			delete(l.listings, list)
		}
	}
}

func (l *link) cause() error { return context.Cause(l.lifetime) }

func (l *link) isReady() bool {
	select {
	case <-l.ready:
		return true
	default:
		return false
	}
}

// connect returns the link for a call, and dials if there is none.
func (s *session) connect(first *call) (*link, error) {
	s.dialling.Lock()
	defer s.dialling.Unlock()
	s.mu.Lock()
	l, hello := s.link, s.hello
	s.mu.Unlock()
	if l != nil {
		return l, nil
	}
	chosen := s.vet(s.choose())
	if !chosen.permit.MayConnect() {
		s.witness.refused(chosen, s.clientOf(first).Text("name"))
		return nil, &RefusedError{chosen.permit.Decision}
	}
	l = &link{target: chosen.target, ready: make(chan struct{}), asked: map[string]bool{}, listings: map[*list]datedListing{}, declared: map[*list]bool{}}
	// The link outlives the session by as long as it takes to close it politely.
	l.lifetime, l.cut = context.WithCancelCause(context.WithoutCancel(s.ctx))
	stop := context.AfterFunc(s.ctx, func() { l.cut(errHostLeft) })
	conn, err := chosen.dial(l.lifetime, chosen.permit, s.signInApproval(chosen.target), s.log)
	stop()
	if err != nil {
		l.cut(err)
		s.log.Error("cannot start the server", "error", err)
		return nil, fmt.Errorf("cannot start the server: %w", err)
	}
	l.Conn = conn
	s.witness.started(l, chosen, s.clientOf(first).Text("name"))
	l.close = sync.OnceFunc(func() {
		conn.Close()
		l.cut(errHostLeft)
		s.witness.ended(l)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.unclosed, l)
	})
	s.mu.Lock()
	s.link, s.unclosed[l] = l, true
	s.mu.Unlock()
	if s.ctx.Err() != nil {
		l.close()
		return nil, errHostLeft
	}
	go s.readServer(l)
	if hello == nil || first.Method == mcpwire.MethodInitialize {
		close(l.ready)
		go s.resubscribe(first)
	} else {
		go s.catchUp(l, *hello, first)
	}
	return l, nil
}

// catchUp repeats the host's handshake for a server that was not there at the time, or has forgotten it.
func (s *session) catchUp(l *link, hello message, first *call) {
	greeting, err := s.ask(l, hello.Method, hello.Params)
	if err == nil {
		// It is too late to give the host instructions, but not to have them reviewed.
		_, _ = filterGreeting(&inquiry{session: s, link: l, permit: s.permit()}, greeting)
		err = l.Write(message{Method: mcpwire.MethodInitialized})
	}
	if err != nil {
		s.drop(l, err)()
	}
	close(l.ready)
	if err == nil {
		s.resubscribe(first)
	}
}

// retire makes way for a new link, when the server has forgotten the session of this one.
// The calls that are running on it may still get their answers.
func (s *session) retire(l *link) {
	s.mu.Lock()
	isCurrent, earlier := s.link == l, s.retired
	if isCurrent {
		s.link, s.retired = nil, l
	}
	s.mu.Unlock()
	if !isCurrent {
		return
	}
	s.log.Info("the server has forgotten the session, so the next request starts a new one")
	s.outdateViews()
	if earlier != nil {
		s.drop(earlier, mcpwire.ErrSessionGone)()
	}
}

// drop cuts a link at once. The function that it returns fails the link's calls,
// and may have to wait for the host.
func (s *session) drop(l *link, cause error) (failCalls func()) {
	l.cut(cause)
	s.mu.Lock()
	defer s.mu.Unlock()
	l.failure = l.cause()
	if s.link == l {
		s.link = nil
	}
	if s.retired == l {
		s.retired = nil
	}
	var lost []*call
	for _, c := range s.calls {
		if c.link == l {
			lost, c.link = append(lost, c), nil
		}
	}
	return func() {
		for _, c := range lost {
			s.abort(c, l.cause())
		}
	}
}
