package mcpwire

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/rawjson"
)

var errNoAnswer = errors.New("the server gave no answer that could be read")

const (
	sessionHeader = "Mcp-Session-Id"
	eventStream   = "text/event-stream"

	// The wait before a stream is opened again lies between these.
	firstReopen = 100 * time.Millisecond
	lastReopen  = 30 * time.Second
	// maxResumptions is how often in a row a call's stream may bring nothing.
	maxResumptions = 5
	// noticePatience bounds how long a message that needs no answer holds up the next.
	noticePatience = 30 * time.Second
)

// httpConn is a connection to an [Endpoint].
type httpConn struct {
	endpoint Endpoint
	address  card.Address
	client   http.Client
	lifetime context.Context
	end      context.CancelCauseFunc
	incoming chan arrival

	signingIn sync.Mutex
	signIns   atomic.Int64
	listening sync.Once

	mu               sync.Mutex
	session, version string
	// postBack is set once the server has turned out to speak HTTP+SSE.
	postBack string
	// ownPostBack is the same, unless a redirect led to the stream that named it.
	ownPostBack card.Address
	calls       map[string]context.CancelFunc
	// running counts the calls whose outcome has not been delivered.
	running int
	// forgotten means that the server no longer knows the session.
	forgotten bool
}

func (c *httpConn) Read() (Message, error) {
	select {
	case a := <-c.incoming:
		return a.message, a.err
	case <-c.lifetime.Done():
		return Message{}, context.Cause(c.lifetime)
	}
}

// arrival is what one Read returns.
type arrival struct {
	message Message
	err     error
}

func (c *httpConn) deliver(m Message, err error) {
	select {
	case c.incoming <- arrival{m, err}:
	case <-c.lifetime.Done():
	}
}

// Write does not wait for a call, whose failure comes back as its response.
func (c *httpConn) Write(m Message) error {
	if m.IsCall() {
		return c.start(m)
	}
	if m.Method == MethodCancelled && !c.abandon(Key(m.Parameters().Get("requestId"))) {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.lifetime, noticePatience)
	defer cancel()
	err := c.post(ctx, m)
	if m.Method == MethodInitialized && c.legacyTarget() == "" {
		c.listening.Do(func() { go c.listen() })
	}
	return err
}

func (c *httpConn) start(call Message) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.forgotten {
		return ErrNeverRan
	}
	ctx, cancel := context.WithCancel(c.lifetime)
	c.calls[Key(call.ID)] = cancel
	c.running++
	go func() {
		defer cancel()
		err := c.post(ctx, call)
		c.mu.Lock()
		delete(c.calls, Key(call.ID))
		c.mu.Unlock()
		if err != nil && ctx.Err() == nil {
			c.deliver(call.failedBy(err), nil)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.running--
		c.endIfForgotten()
	}()
	return nil
}

// abandon closes a call's stream, and reports whether the server has to be told
// too. Without a handshake, closing the stream is what cancels.
func (c *httpConn) abandon(key string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.calls[key]; cancel != nil {
		cancel()
	}
	return c.version != "" || c.postBack != ""
}

func (c *httpConn) header(accept string) http.Header {
	c.mu.Lock()
	defer c.mu.Unlock()
	header := http.Header{"Accept": {accept}}
	if c.session != "" {
		header.Set(sessionHeader, c.session)
	}
	if c.version != "" {
		header.Set(versionHeader, c.version)
	}
	return header
}

func (c *httpConn) post(ctx context.Context, m Message) error {
	header, postBack := c.header("application/json, "+eventStream), c.legacyTarget()
	header.Set("Content-Type", "application/json")
	describe(header, m)
	resp, err := c.do(ctx, http.MethodPost, cmp.Or(postBack, c.endpoint.URL), header, m.JSON())
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode >= http.StatusMultipleChoices:
		return c.refused(ctx, m, resp)
	case !m.IsCall() || postBack != "":
		return nil
	}
	if m.Method == MethodInitialize {
		c.mu.Lock()
		c.session = resp.Header.Get(sessionHeader)
		c.mu.Unlock()
	}
	if isEventStream(resp) {
		return c.await(ctx, m, resp.Body)
	}
	text, err := io.ReadAll(io.LimitReader(resp.Body, maxMessageBytes))
	if err != nil || !c.relay(m, text) {
		return cmp.Or(err, errNoAnswer)
	}
	return nil
}

// refused tries HTTP+SSE if that may be the cause, and else passes on the
// server's own error where there is one.
func (c *httpConn) refused(ctx context.Context, m Message, resp *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(resp.Body, pipeBytes)) // the status says enough without it
	if (resp.Request.Header.Get(sessionHeader) != "" || c.legacyTarget() != "") && saysSessionUnknown(resp.StatusCode, text, m) {
		c.forget()
		return ErrNeverRan
	}
	failure := &StatusError{Response: resp, Challenge: challengeOf(resp)}
	if m.Method == MethodInitialize && failure.Challenge == nil && resp.StatusCode < http.StatusInternalServerError &&
		c.legacyTarget() == "" && c.openLegacy(ctx) {
		return c.post(ctx, m)
	}
	if answer, err := ParseMessage(text); err == nil && answer.Error != nil && m.IsCall() {
		failure.cause = answer.Err()
		c.deliver(Message{ID: m.ID, Error: answer.Error, failure: failure}, nil)
		return nil
	}
	return failure
}

// relay delivers a message, and reports whether it was the answer to a call.
func (c *httpConn) relay(call Message, text []byte) bool {
	m, err := ParseMessage(text)
	answered := err == nil && m.Method == "" && call.IsCall() && Key(m.ID) == Key(call.ID)
	if answered && call.Method == MethodInitialize {
		greeting, _ := rawjson.ReadObject(m.Result) // a refusal names no version
		c.mu.Lock()
		c.version = greeting.Text("protocolVersion")
		c.mu.Unlock()
	}
	c.deliver(m, err)
	return answered
}

func (c *httpConn) Close() error {
	defer c.end(io.EOF)
	header := c.header("application/json")
	if header.Get(sessionHeader) == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.lifetime, exitPatience)
	defer cancel()
	resp, err := c.do(ctx, http.MethodDelete, c.endpoint.URL, header, nil)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func isEventStream(resp *http.Response) bool {
	return resp.StatusCode == http.StatusOK && strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), eventStream)
}
