package mcpwire

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"time"
)

// position is how far an event stream has been read.
type position struct {
	lastID string
	retry  time.Duration
	// idle counts the times in a row that the stream brought nothing.
	idle int
}

// read relays a stream until it ends, and reports whether it answered the call.
func (c *httpConn) read(stream io.Reader, call Message, at *position) bool {
	at.idle++
	for e := range events(stream) {
		if e.isMessage() || e.id != "" && e.id != at.lastID {
			at.idle = 0
		}
		at.lastID, at.retry = cmp.Or(e.id, at.lastID), cmp.Or(e.retry, at.retry)
		if e.isMessage() && c.relay(call, e.data) {
			return true
		}
	}
	return false
}

// await reads a call's stream, and resumes it if the server breaks it off.
func (c *httpConn) await(ctx context.Context, call Message, stream io.Reader) error {
	var at position
	answered := c.read(stream, call, &at)
	for again := true; !answered; answered, again = c.open(ctx, call, &at) {
		if !again || at.lastID == "" || at.idle >= maxResumptions || !at.pause(ctx) {
			return errNoAnswer
		}
	}
	return nil
}

// listen keeps open the stream on which a server speaks unasked, if it has one.
func (c *httpConn) listen() {
	var at position
	for {
		if _, again := c.open(c.lifetime, Message{}, &at); !again || !at.pause(c.lifetime) {
			return
		}
	}
}

// open reads a stream by GET, and says whether another try could bring more.
func (c *httpConn) open(ctx context.Context, call Message, at *position) (answered, again bool) {
	header := c.header(eventStream)
	if at.lastID != "" {
		header.Set("Last-Event-ID", at.lastID)
	}
	// Nobody waits for this request, so it never starts a sign-in.
	resp, err := c.doOnce(ctx, http.MethodGet, c.endpoint.URL, header, nil)
	if err != nil {
		at.idle++
		return false, true
	}
	defer resp.Body.Close()
	if isEventStream(resp) {
		return c.read(resp.Body, call, at), true
	}
	at.idle++
	switch resp.StatusCode {
	case http.StatusUnauthorized, http.StatusConflict, http.StatusTooManyRequests:
		return false, true
	}
	return false, resp.StatusCode >= http.StatusInternalServerError
}

// pause waits before a stream is opened again, and reports whether it still should be.
func (at *position) pause(ctx context.Context) bool {
	const maxDoublings = 10
	select {
	case <-time.After(min(max(at.retry, firstReopen<<min(at.idle, maxDoublings)), lastReopen)):
		return true
	case <-ctx.Done():
		return false
	}
}
