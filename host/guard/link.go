package guard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/internal/rawjson"
)

// askPatience bounds a request of our own. It has room for a sign-in or a download.
const askPatience = 5 * time.Minute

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

// connect returns the link for a call, and dials if there is none. Only the host's
// reader calls it.
func (s *session) connect(first *call) (*link, error) {
	s.mu.Lock()
	l, hello := s.link, s.hello
	s.mu.Unlock()
	if l != nil {
		return l, nil
	}
	chosen := s.choose()
	if !chosen.permit.MayConnect() {
		return nil, &RefusedError{chosen.permit.Decision}
	}
	l = &link{target: chosen.target, ready: make(chan struct{}), asked: map[string]bool{}, listings: map[*list]datedListing{}}
	// The link outlives the session by as long as it takes to close it politely.
	l.lifetime, l.cut = context.WithCancelCause(context.WithoutCancel(s.ctx))
	stop := context.AfterFunc(s.ctx, func() { l.cut(errHostLeft) })
	conn, err := chosen.dial(l.lifetime, chosen.permit, s.log)
	stop()
	if err != nil {
		l.cut(err)
		s.log.Error("cannot start the server", "error", err)
		return nil, fmt.Errorf("cannot start the server: %w", err)
	}
	l.Conn = conn
	l.close = sync.OnceFunc(func() {
		conn.Close()
		l.cut(errHostLeft)
	})
	s.mu.Lock()
	s.link = l
	s.mu.Unlock()
	if s.ctx.Err() != nil {
		l.close()
		return nil, errHostLeft
	}
	go s.readServer(l)
	if hello == nil || first.Method == mcpwire.MethodInitialize {
		close(l.ready)
		go s.resubscribe(l, first)
	} else {
		go s.catchUp(l, *hello)
	}
	return l, nil
}

// catchUp repeats the host's handshake for a server that was not there at the time.
func (s *session) catchUp(l *link, hello message) {
	defer close(l.ready)
	greeting, err := s.ask(l, hello.Method, hello.Params)
	if err == nil {
		// It is too late to give the host instructions, but not to have them reviewed.
		_, _ = s.filterGreeting(l, greeting, s.permit())
		err = l.Write(message{Method: mcpwire.MethodInitialized})
	}
	if err != nil {
		s.drop(l, err)()
	}
}

// ask makes a request of our own, and returns its result.
func (s *session) ask(l *link, method string, params []byte) ([]byte, error) {
	c := &call{message: message{ID: rawjson.String("carded-" + rand.Text()), Method: method, Params: params}, answer: make(chan message, 1)}
	s.register(c)
	defer time.AfterFunc(askPatience, func() { s.fail(c, errors.New("no answer")) }).Stop()
	s.forward(l, c)
	answer := <-c.answer
	switch {
	case answer.Error == nil:
		return answer.Result, nil
	case l.lifetime.Err() != nil:
		return nil, l.cause()
	}
	return nil, fmt.Errorf("%s failed: %s", method, answer.Error)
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
	var lost []*call
	for _, c := range s.calls {
		if c.link == l {
			lost = append(lost, c)
		}
	}
	return func() {
		for _, c := range lost {
			s.abort(c, l.cause())
		}
	}
}

// abort fails a call. A subscription stays, so that it hears when the server is back.
func (s *session) abort(c *call, cause error) {
	if c.subscription != nil {
		s.acknowledge(c, nil)
		return
	}
	s.fail(c, cause)
}
