package mcpwire

import (
	"context"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/carded-mcp/carded/card"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
	eventStream   = "text/event-stream"

	// noticePatience bounds how long a message that needs no answer holds up the next.
	noticePatience = 5 * time.Second
)

// httpConn is a connection to an [Endpoint].
type httpConn struct {
	endpoint Endpoint
	address  card.Address
	client   http.Client
	// maxBytes is the size of the largest message that is read.
	maxBytes int
	lifetime context.Context
	end      context.CancelCauseFunc
	incoming chan arrival

	signingIn sync.Mutex
	signIns   atomic.Int64
	awaited   awaited

	mu               sync.Mutex
	session, version string
	// tokens are the last that were sent.
	tokens []string
	// movedTo is the URL on another site that issued the session, if a redirect led there.
	movedTo string
	// postBack is set once the server has turned out to speak HTTP+SSE.
	postBack string
	// ownPostBack is the same, unless a redirect led to the stream that named it.
	ownPostBack card.Address
	calls       map[string]*context.CancelFunc
	// running counts the calls whose outcome has not been delivered.
	running int
	// forgotten means that the server no longer knows the session.
	forgotten bool
	// deaf is nil until we listen for what the server says unasked, and closed once we cannot.
	deaf chan struct{}
}

func (c *httpConn) Read() (Message, error) {
	select {
	case a := <-c.incoming:
		return a.message, a.err
	case <-c.lifetime.Done():
		return Message{}, context.Cause(c.lifetime)
	}
}

func (c *httpConn) deliver(a arrival) {
	select {
	case c.incoming <- a:
	case <-c.lifetime.Done():
	}
}

// Write does not wait for a call, whose failure comes back as its response.
func (c *httpConn) Write(m Message) error {
	c.awaited.note(m)
	if m.IsCall() {
		return c.start(m)
	}
	if m.Method == MethodCancelled {
		c.release(Key(m.Parameters().Get("requestId")))
		if !c.shookHands() {
			return nil // closing the call's stream is then what cancels it
		}
	}
	ctx, cancel := context.WithTimeout(c.lifetime, noticePatience)
	defer cancel()
	err := c.post(ctx, m)
	if m.Method == MethodInitialized {
		c.listen()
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
	key := Key(call.ID)
	c.calls[key] = &cancel
	c.running++
	go func() {
		defer cancel()
		if err := c.post(ctx, call); err != nil && ctx.Err() == nil {
			failure := arrival{message: call.failedBy(err)}
			c.awaited.claim(&failure)
			c.deliver(failure)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.calls[key] == &cancel { // the id may be in use again
			delete(c.calls, key)
		}
		c.running--
		c.endIfForgotten()
	}()
	return nil
}

// release closes the request of a call that needs no more from it.
func (c *httpConn) release(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.calls[key]; cancel != nil {
		(*cancel)()
	}
}

func (c *httpConn) shookHands() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.version != "" || c.postBack != ""
}

// hasSession reports whether the server keeps us apart from other clients.
func (c *httpConn) hasSession() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session != "" || c.postBack != ""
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
