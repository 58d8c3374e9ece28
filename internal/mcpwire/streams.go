package mcpwire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	// The wait before a stream is opened again lies between these.
	firstReopen = 100 * time.Millisecond
	lastReopen  = 30 * time.Second
	// maxResumptions is how often in a row a call's stream may bring nothing.
	maxResumptions = 5
)

// errBrokeOff is a stream that may bring more if it is opened again.
var errBrokeOff = errors.New("the server's stream ended without an answer")

// stream is an event stream, over all the times that it is opened.
type stream struct {
	// call is zero for the stream on which a server speaks unasked.
	call   Message
	lastID string
	retry  time.Duration
	// idle counts the times in a row that it brought nothing.
	idle   int
	opened bool
}

// read relays a stream until it has answered its call, and else says why it has not.
func (c *httpConn) read(s *stream, body io.Reader, resp *http.Response) error {
	s.idle++
	s.opened = true
	for e, err := range events(body, c.maxBytes) {
		switch {
		case isUnreadable(err):
			return err
		case err != nil:
			return fmt.Errorf("%w: %w", errBrokeOff, err)
		case e.name == endpointEvent && s.call.IsCall():
			return errNotMCP // a server of HTTP+SSE that takes any request for a GET
		case e.isMessage(), e.id != "" && e.id != s.lastID:
			s.idle = 0
		}
		s.lastID, s.retry = cmp.Or(e.id, s.lastID), cmp.Or(e.retry, s.retry)
		if e.isMessage() && c.relay(s.call, e.data, resp) {
			return nil
		}
	}
	if !isEventStream(resp) {
		return errNotMCP
	}
	return errBrokeOff
}

// await reads a call's stream, and resumes it if the server breaks it off.
func (c *httpConn) await(ctx context.Context, call Message, body io.Reader, resp *http.Response) error {
	s := &stream{call: call}
	err := c.read(s, body, resp)
	for errors.Is(err, errBrokeOff) && s.lastID != "" && s.idle < maxResumptions && s.pause(ctx) {
		err = c.open(ctx, s)
	}
	if IsRefusal(err) {
		return errBrokeOff // it was not the call that was refused
	}
	return err
}

// awaitElsewhere waits for a call that the server only accepted, and may answer on the
// stream on which it speaks unasked. That answer ends the context.
func (c *httpConn) awaitElsewhere(ctx context.Context) error {
	c.mu.Lock()
	deaf := c.deaf
	c.mu.Unlock()
	if deaf != nil {
		select {
		case <-ctx.Done():
		case <-deaf:
		}
	}
	return errNotMCP
}

// listen keeps open the stream on which a server speaks unasked, if it has one.
func (c *httpConn) listen() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.deaf != nil || c.postBack != "" || c.endpoint.probing && c.session == "" {
		return
	}
	deaf := make(chan struct{})
	c.deaf = deaf
	go func() {
		defer close(deaf)
		for s := new(stream); ; {
			if err := c.open(c.lifetime, s); !errors.Is(err, errBrokeOff) || !s.pause(c.lifetime) {
				return
			}
		}
	}()
}

// open reads a stream by GET. The error is [errBrokeOff] if another try could bring more.
func (c *httpConn) open(ctx context.Context, s *stream) error {
	header := c.header(eventStream)
	if s.lastID != "" {
		header.Set("Last-Event-ID", s.lastID)
	}
	// Nobody waits for this request, so it never starts a sign-in.
	resp, err := c.doOnce(ctx, http.MethodGet, c.endpoint.URL, header, nil)
	if _, redirected := errors.AsType[*RedirectError](err); redirected {
		return err
	} else if err != nil {
		s.idle++
		return errBrokeOff
	}
	defer resp.Body.Close()
	if isEventStream(resp) {
		return c.read(s, resp.Body, resp)
	}
	s.idle++
	failure := &StatusError{Response: resp, Challenge: challengeOf(resp)}
	if !IsRefusal(failure) || resp.StatusCode == http.StatusConflict {
		return errBrokeOff
	}
	// A server that never had this stream answers 404 too.
	text, _ := io.ReadAll(io.LimitReader(resp.Body, pipeBytes)) // the status says enough without it
	if s.opened && !s.call.IsCall() && c.hasSession() && saysSessionUnknown(resp.StatusCode, text, s.call) {
		c.forget()
	}
	return failure
}

// pause waits before a stream is opened again, and reports whether it still should be.
func (s *stream) pause(ctx context.Context) bool {
	const maxDoublings = 10
	select {
	case <-time.After(min(max(s.retry, firstReopen<<min(s.idle, maxDoublings)), lastReopen)):
		return true
	case <-ctx.Done():
		return false
	}
}
