package mcpwire

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"sync"

	"github.com/carded-mcp/carded/card"
)

// wire carries the HTTP requests of one session, and notes what the SDK's errors
// leave out.
type wire struct {
	remote   Remote
	endpoint card.Address
	lifetime context.Context

	mu      sync.Mutex
	version string
	failure error
}

// newWire returns a wire whose requests all end with the context, even those that
// the SDK detaches from it.
func (r Remote) newWire(lifetime context.Context) *wire {
	endpoint, _ := card.ParseAddress(r.URL) // the request for a bad URL fails by itself
	return &wire{remote: r, endpoint: endpoint, lifetime: lifetime}
}

const versionHeader = "Mcp-Protocol-Version"

// RoundTrip implements [http.RoundTripper].
func (w *wire) RoundTrip(req *http.Request) (*http.Response, error) {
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

func (w *wire) note(resp *http.Response, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failure = err
	if err == nil && resp.StatusCode >= http.StatusBadRequest {
		w.failure = &StatusError{Response: resp, Challenge: challengeOf(resp)}
	}
}

// lastFailure returns why the latest request failed, if it did.
func (w *wire) lastFailure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failure
}

// suggestsSSE reports whether the latest request failed as a POST to an HTTP+SSE
// endpoint would, rather than because the server is down or busy.
func (w *wire) suggestsSSE() bool {
	failure := w.lastFailure()
	refusal, ok := errors.AsType[*StatusError](failure)
	return failure == nil || ok && refusal.Response.StatusCode < http.StatusInternalServerError &&
		refusal.Response.StatusCode != http.StatusTooManyRequests
}
