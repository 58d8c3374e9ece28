package mcpwire

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/card"
)

// Remote is an MCP endpoint on the web.
type Remote struct {
	URL string
	// HTTP makes every request, also those to the post-back URL of HTTP+SSE.
	HTTP http.RoundTripper
	// Header goes to the endpoint's own site, and to no other.
	Header http.Header
}

// Observe reads the server's surface over Streamable HTTP or, if it does not
// speak that, over HTTP+SSE. A request for sign-in is an observation, not an
// error. With a [*ListError] the observation holds a part of the surface.
func (r Remote) Observe(ctx context.Context) (card.Observation, error) {
	o, w, err := r.observeOver(ctx, card.TransportStreamable)
	if o.Greeting != nil || o.Challenge != nil || !w.suggestsSSE() || ctx.Err() != nil {
		return o, err
	}
	legacy, w, legacyErr := r.observeOver(ctx, card.TransportSSE)
	if legacy.Greeting != nil || legacy.Challenge != nil || !w.suggestsSSE() {
		return legacy, legacyErr // an outage here leaves open what the endpoint is
	}
	return o, err
}

func (r Remote) observeOver(ctx context.Context, transport string) (card.Observation, *wire, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w := r.newWire(ctx)
	version := ""
	if transport == card.TransportSSE {
		version = lastSessionVersion
	}
	// The SDK's errors lose the cause and repeat the URL, query and all.
	o, err := observe(ctx, w.transport(transport), version, func(err error) error { return cmp.Or(ctx.Err(), w.lastFailure(), err) })
	o.Endpoint, o.Transport = r.URL, transport
	if o.Greeting == nil && strings.HasSuffix(w.endpoint.Path, "/sse") {
		o.Transport = card.TransportSSE // sign-in comes before the transport shows
	}
	o.Anonymous = o.Tools().Whole && len(r.Header) == 0
	return o, w, err
}

// transport returns the SDK's client transport of a kind, running over the wire.
func (w *wire) transport(kind string) mcp.Transport {
	client := &http.Client{Transport: w}
	if kind == card.TransportSSE {
		return &mcp.SSEClientTransport{Endpoint: w.remote.URL, HTTPClient: client, MaxEventSize: card.MaxDocumentBytes}
	}
	return versioned{w, &mcp.StreamableClientTransport{
		Endpoint: w.remote.URL, HTTPClient: client, MaxEventSize: card.MaxDocumentBytes, MaxRetries: -1, DisableStandaloneSSE: true,
	}}
}
