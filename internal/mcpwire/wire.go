package mcpwire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/carded-mcp/carded/card"
)

// Wire carries the HTTP requests of one session, and notes what the SDK's errors
// leave out.
type Wire struct {
	remote   Remote
	endpoint card.Address
	lifetime context.Context

	mu      sync.Mutex
	version string
	failure error
}

// Wire returns a wire whose requests all end with the context, even those that
// the SDK detaches from it.
func (r Remote) Wire(lifetime context.Context) *Wire {
	endpoint, _ := card.ParseAddress(r.URL) // the request for a bad URL fails by itself
	return &Wire{remote: r, endpoint: endpoint, lifetime: lifetime}
}

// StatusError is an HTTP answer that was no success.
type StatusError struct {
	Response *http.Response // without its body
	// Challenge is set if the answer asks for sign-in.
	Challenge *card.Challenge
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.Response.StatusCode, http.StatusText(e.Response.StatusCode))
}

const versionHeader = "Mcp-Protocol-Version"

// RoundTrip implements [http.RoundTripper].
func (w *Wire) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	stop := context.AfterFunc(w.lifetime, cancel)
	req = req.Clone(ctx)
	if target, err := card.ParseAddress(req.URL.String()); err == nil && target.Site() == w.endpoint.Site() {
		maps.Copy(req.Header, w.remote.Header)
	}
	w.mu.Lock()
	if w.version != "" && req.Header.Get(versionHeader) == "" {
		req.Header.Set(versionHeader, w.version)
	}
	w.mu.Unlock()

	resp, err := w.remote.HTTP.RoundTrip(req)
	release := func() { stop(); cancel() }
	if err != nil {
		release()
	} else {
		resp.Body = releasing{resp.Body, release}
	}
	if req.Method != http.MethodDelete { // ending the session may fail as it likes
		w.note(resp, err)
	}
	return resp, err
}

// releasing is a body that frees its request's context when it is closed.
type releasing struct {
	io.ReadCloser
	release func()
}

func (r releasing) Close() error {
	defer r.release()
	return r.ReadCloser.Close()
}

func (w *Wire) note(resp *http.Response, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure = err; err == nil && resp.StatusCode >= http.StatusBadRequest {
		w.failure = &StatusError{resp, challengeOf(resp)}
	}
}

// Failure returns why the latest request failed, if it did.
func (w *Wire) Failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failure
}

// SuggestsSSE reports whether the latest request failed as a POST to an HTTP+SSE
// endpoint would, rather than because the server is down or busy.
func (w *Wire) SuggestsSSE() bool {
	failure := w.Failure()
	refusal, ok := errors.AsType[*StatusError](failure)
	return failure == nil || ok && refusal.Response.StatusCode < http.StatusInternalServerError &&
		refusal.Response.StatusCode != http.StatusTooManyRequests
}

// challengeOf reads a 401, or the 403 with which OAuth asks for more scopes.
func challengeOf(resp *http.Response) *card.Challenge {
	challenges, _ := oauthex.ParseWWWAuthenticate(resp.Header.Values("WWW-Authenticate")) // a 401 is a challenge even so
	unauthorized := resp.StatusCode == http.StatusUnauthorized
	for _, c := range challenges {
		if c.Scheme == "bearer" && (unauthorized || resp.StatusCode == http.StatusForbidden) {
			return &card.Challenge{Scheme: c.Scheme, Scope: c.Params["scope"], ResourceMetadata: c.Params["resource_metadata"]}
		}
	}
	switch {
	case !unauthorized:
		return nil
	case len(challenges) > 0:
		return &card.Challenge{Scheme: challenges[0].Scheme}
	}
	return &card.Challenge{}
}

// versioned tells the wire which protocol version the server chose. The SDK does
// that itself only for a connection that nothing wraps.
type versioned struct {
	wire *Wire
	mcp.Transport
}

func (v versioned) Connect(ctx context.Context) (mcp.Connection, error) {
	conn, err := v.Transport.Connect(ctx)
	return &versionedConn{Connection: conn, wire: v.wire}, err
}

type versionedConn struct {
	mcp.Connection
	wire       *Wire
	initialize jsonrpc.ID // guarded by the wire's lock
}

func (c *versionedConn) Write(ctx context.Context, message jsonrpc.Message) error {
	if request, ok := message.(*jsonrpc.Request); ok && request.Method == MethodInitialize {
		c.wire.mu.Lock()
		c.initialize = request.ID
		c.wire.mu.Unlock()
	}
	return c.Connection.Write(ctx, message)
}

func (c *versionedConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	if response, ok := message.(*jsonrpc.Response); ok {
		c.wire.mu.Lock()
		defer c.wire.mu.Unlock()
		var greeting struct {
			ProtocolVersion string `json:"protocolVersion"`
		}
		if c.wire.version == "" && response.ID == c.initialize && json.Unmarshal(response.Result, &greeting) == nil {
			c.wire.version = greeting.ProtocolVersion
		}
	}
	return message, err
}
