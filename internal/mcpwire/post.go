package mcpwire

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

const (
	// Some proxies meet server/discover with silence. It fails, so that the client can go on to
	// initialize, after discoverPatience in all or streamPatience of an open stream.
	discoverPatience = 8 * time.Second
	streamPatience   = 3 * time.Second
)

var (
	errNotMCP = errors.New("the server's answer is no JSON-RPC response")
	errSilent = errors.New("the server did not answer " + MethodDiscover)
)

// post sends a message, and delivers what comes back. It returns nil for a call once that
// has its response, or will get it from the stream of HTTP+SSE.
func (c *httpConn) post(ctx context.Context, m Message) error {
	header, postBack := c.header("application/json, "+eventStream), c.legacyTarget()
	if m.Method == MethodInitialize {
		header.Del(sessionHeader)
	}
	header.Set("Content-Type", "application/json")
	describe(header, m)

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if m.Method == MethodDiscover {
		go c.limitSilence(ctx, cancel, discoverPatience)
	}
	resp, err := c.do(ctx, http.MethodPost, cmp.Or(postBack, c.endpoint.URL), header, m.JSON())
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if m.Method == MethodDiscover && isEventStream(resp) {
		go c.limitSilence(ctx, cancel, streamPatience)
	}
	switch {
	case resp.StatusCode >= http.StatusMultipleChoices:
		err = c.refusal(m, resp)
	case m.IsCall() && postBack == "":
		err = c.receive(ctx, m, resp)
	}
	resp.Body.Close()
	if err != nil {
		return c.fallBack(ctx, m, cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

// limitSilence cancels a request once a whole period has passed without a sign-in.
func (c *httpConn) limitSilence(ctx context.Context, cancel context.CancelCauseFunc, period time.Duration) {
	for signIns := int64(-1); signIns != c.signIns.Load(); {
		signIns = c.signIns.Load()
		select {
		case <-ctx.Done():
			return
		case <-time.After(period):
		}
		c.signingIn.Lock()
		c.signingIn.Unlock() //nolint:staticcheck // it waits for a sign-in that is under way
	}
	cancel(errSilent)
}

// refusal returns the error for an answer that is no success.
func (c *httpConn) refusal(m Message, resp *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(resp.Body, pipeBytes)) // the status says enough without it
	if (resp.Request.Header.Get(sessionHeader) != "" || c.legacyTarget() != "") && saysSessionUnknown(resp.StatusCode, text, m) {
		c.forget()
		return ErrNeverRan
	}
	failure := c.statusError(resp)
	if answer, isMessage := readObject(text); isMessage {
		failure.refusal = answer.message.Error
	}
	return failure
}

func (c *httpConn) statusError(resp *http.Response) *StatusError {
	failure := &StatusError{Response: resp, Challenge: challengeOf(resp)}
	if failure.Challenge != nil && failure.Challenge.ResourceMetadata != "" {
		c.noteRedirects(resp) // a page for people names no such metadata
	}
	return failure
}

// receive reads the body that answers a call. That is taken for what it looks like,
// since servers get its content type wrong.
func (c *httpConn) receive(ctx context.Context, call Message, resp *http.Response) error {
	if call.Method == MethodInitialize {
		c.noteSession(resp)
	}
	body := bufio.NewReader(resp.Body)
	first := firstByte(body)
	if first != '{' && first != '[' && (isEventStream(resp) || strings.IndexByte("edir:", first) >= 0) { // event, data, id, retry or a comment
		return c.await(ctx, call, body, resp)
	}
	var text bytes.Buffer
	text.Grow(bytes.MinRead + int(min(max(resp.ContentLength, 0), maxRecycledBytes)))
	if _, err := text.ReadFrom(io.LimitReader(body, int64(c.maxBytes)+1)); err != nil {
		return err
	}
	switch {
	case text.Len() > c.maxBytes:
		return tooLarge(c.maxBytes)
	case c.relay(call, text.Bytes(), resp):
		return nil
	case resp.StatusCode == http.StatusAccepted:
		return c.awaitElsewhere(ctx)
	}
	return errNotMCP
}

// firstByte peeks past white space and a byte order mark. It returns 0 if there is nothing.
func firstByte(body *bufio.Reader) byte {
	for n := 1; ; n++ {
		start, err := body.Peek(n)
		if err != nil {
			return 0
		}
		if last := start[n-1]; last > ' ' && !bytes.HasPrefix(byteOrderMark, start) {
			return last
		}
	}
}

// relay delivers the messages in an event or a body, and reports whether one answered the
// call, if any, that the response is for.
func (c *httpConn) relay(call Message, text []byte, resp *http.Response) (answered bool) {
	for _, a := range unframe(bytes.TrimSpace(text)) {
		if a.afterText {
			continue // such as an example in a page of documentation
		}
		id := a.responseID()
		if id != nil && call.IsCall() && (*id == nil || isNull(*id)) {
			*id = call.ID // what comes back on its own request needs no id
		}
		claimed := c.awaited.claim(&a)
		own := id != nil && call.isAnsweredBy(Message{ID: *id})
		if own {
			answered = true
			c.noteAnswer(call, a.message, resp)
		}
		if claimed && !own && c.legacyTarget() == "" {
			c.release(Key(*id))
		}
		c.deliver(a)
	}
	return answered
}

func (c *httpConn) noteAnswer(call, answer Message, resp *http.Response) {
	c.noteRedirects(resp)
	if call.Method != MethodInitialize {
		return
	}
	if version := versionIn(answer.Result); httpguts.ValidHeaderFieldValue(version) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.version = version
	}
}

func isEventStream(resp *http.Response) bool {
	return resp.StatusCode == http.StatusOK && strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), eventStream)
}
