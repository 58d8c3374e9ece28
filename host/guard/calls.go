package guard

import (
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/internal/rawjson"
)

const (
	// maxPending bounds the requests that await an answer, in each direction.
	maxPending = 1024
	// askPatience bounds a request of our own. It has room for a sign-in or a download.
	askPatience = 5 * time.Minute
)

// call is a request of the host's, or one of our own.
type call struct {
	message
	arrived time.Time
	// asker is the request's [identity].
	asker string
	// answer is set for a request of our own.
	answer chan outcome
	// subscription is set for subscriptions/listen.
	subscription *subscription
	// isFirstListing marks the session's first tools/list.
	isFirstListing bool

	// The session's lock guards the rest.

	// link is set while the request is with the server, and only that link can answer it.
	link *link
	// changes is the link's count of changes when it was sent.
	changes int
	// skills are those that the request was checked against.
	skills  listing
	resends int
}

// outcome is the result of a request of our own, or why there is none.
type outcome struct {
	result []byte
	err    error
}

func newCall(request message) *call {
	return &call{message: request, arrived: time.Now(), asker: string(identity(request.Parameters()).JSON()), subscription: subscriptionOf(request)}
}

func ownCall(method string, params []byte) *call {
	c := newCall(message{ID: rawjson.String("carded-" + rand.Text()), Method: method, Params: params})
	c.answer = make(chan outcome, 1)
	return c
}

// register fails if the call's id is in use, since the answer to a list could then pass as
// the answer to the other call. Our own calls need no limit, for each serves one of the host's.
func (s *session) register(c *call) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := mcpwire.Key(c.ID)
	switch {
	case s.calls[key] != nil:
		return errors.New("the id is in use")
	case c.answer == nil && len(s.calls) >= maxPending:
		return errBusy
	}
	s.calls[key] = c
	return nil
}

// ask makes a request of our own, which is not checked, and returns its result.
func (s *session) ask(l *link, method string, params []byte) ([]byte, error) {
	c := ownCall(method, params)
	return s.await(c, func() { s.send(&inquiry{link: l, call: c, outgoing: c.message}) })
}

// await starts a call of our own, and returns its result.
func (s *session) await(c *call, start func()) ([]byte, error) {
	if err := s.register(c); err != nil {
		return nil, err
	}
	defer time.AfterFunc(askPatience, func() { s.fail(c, errors.New("the server does not answer")) }).Stop()
	start()
	select {
	case got := <-c.answer:
		if got.err != nil {
			return nil, fmt.Errorf("%s failed: %w", c.Method, got.err)
		}
		return got.result, nil
	case <-s.ctx.Done():
		return nil, errHostLeft
	}
}

// sentOn returns the call that a link may answer with an id, or nil.
func (s *session) sentOn(l *link, id []byte) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.calls[mcpwire.Key(id)]; c != nil && c.link == l {
		return c
	}
	return nil
}

// takeBack takes a call off a link, and reports whether it was still on it. Of all who
// learn that a call has failed, only one thus deals with it.
func (s *session) takeBack(l *link, c *call) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.link != l {
		return false
	}
	c.link = nil
	return true
}

// close reports whether a call was open: neither answered nor cancelled. It then no longer is.
func (s *session) close(c *call) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := mcpwire.Key(c.ID)
	if s.calls[key] != c {
		return false
	}
	delete(s.calls, key)
	return true
}

// finish answers a call that is open.
func (s *session) finish(c *call, answer message) {
	answer.ID = c.ID
	switch {
	case !s.close(c):
	case c.answer != nil:
		c.answer <- outcome{answer.Result, answer.Err()}
	default:
		s.tell(answer)
	}
}

// fail answers a call that is open with an error.
func (s *session) fail(c *call, err error) {
	if c.answer == nil {
		s.finish(c, failure(c.message, err))
	} else if s.close(c) {
		c.answer <- outcome{err: err}
	}
}

// abort fails a call that did not reach the server, or lost it. A subscription may go on.
func (s *session) abort(c *call, cause error) {
	if c.subscription != nil {
		s.interrupt(c, cause)
		return
	}
	s.fail(c, cause)
}
