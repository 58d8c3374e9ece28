package mcpwire

import (
	"context"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/secret"
)

// ListError says why a server that greeted us did not give a whole list. The
// observation that comes with it holds what the server did give.
type ListError struct {
	Method string
	Err    error
}

func (e *ListError) Error() string { return e.Method + ": " + e.Err.Error() }
func (e *ListError) Unwrap() error { return e.Err }

// Remote is an MCP endpoint on the web.
type Remote struct {
	URL string
	// HTTP makes every request, also those to the post-back URL of HTTP+SSE.
	HTTP http.RoundTripper
	// Header goes to the endpoint's own address and its post-back URL, and never to
	// the target of a redirect.
	Header http.Header
}

// Observe reads all that the server shows to any kind of client, over Streamable HTTP or
// HTTP+SSE. A request for sign-in is an observation, not an error. With a [*ListError]
// the observation holds a part of the surface, and with any error its redirects.
func (r Remote) Observe(ctx context.Context) (card.Observation, error) {
	var redirects addressSet
	endpoint := Endpoint{
		URL: r.URL, Header: r.Header, HTTP: &http.Client{Transport: r.HTTP},
		Follow: func(card.Address) bool { return true }, probing: true, redirected: redirects.add,
	}
	p := newProbe(func(bool) Dialer { return endpoint.Dial })
	p.run(ctx, manner{method: MethodDiscover})
	p.run(ctx, manner{method: MethodInitialize})
	p.runFurther(ctx, manner{MethodDiscover, rich})
	p.runFurther(ctx, manner{MethodInitialize, rich})
	p.runFurther(ctx, manner{MethodInitialize, older})

	o, err := p.result()
	o.Endpoint, o.Transport, o.Redirects = r.URL, card.TransportStreamable, redirects.sorted()
	// Sign-in comes before the transport shows, so then the path has to tell.
	if address, _ := card.ParseAddress(r.URL); p.overSSE || o.Greeting == nil && strings.HasSuffix(address.Path, "/sse") {
		o.Transport = card.TransportSSE
	}
	o.Anonymous = p.lists[card.KindTool].ended && len(r.Header) == 0
	return o, err
}

// ObserveCommand is [ObserveProcess] with our own folder and environment.
func ObserveCommand(ctx context.Context, argv []string, stderr io.Writer) (card.Observation, error) {
	return ObserveProcess(ctx, Process{Argv: argv, Environ: os.Environ(), Stderr: stderr})
}

// ObserveProcess reads all that a local server shows to any kind of client. With a
// [*ListError] the observation holds a part of that. The server is started anew for each
// session, and its Stderr is heard only until the first that works has ended.
func ObserveProcess(ctx context.Context, server Process) (card.Observation, error) {
	return observeLocal(ctx, server.Mask(), func(further bool) Dialer {
		if further {
			server.Stderr = nil
		}
		return DialProcess(server)
	})
}

// ObserveLocal is [ObserveProcess] for a caller that starts the server itself. The dialer
// is told whether the server has greeted us before.
func ObserveLocal(ctx context.Context, dialer func(further bool) Dialer) (card.Observation, error) {
	return observeLocal(ctx, secret.Mask{}, dialer)
}

func observeLocal(ctx context.Context, mask secret.Mask, dialer func(further bool) Dialer) (card.Observation, error) {
	p := newProbe(dialer)
	p.mask = mask
	// Older servers crash or fall silent on a method that they do not know, so
	// server/discover comes last, and never to a program that did not answer at all.
	p.run(ctx, manner{method: MethodInitialize})
	p.runFurther(ctx, manner{MethodInitialize, rich})
	p.runFurther(ctx, manner{MethodInitialize, older})
	if err := p.ungreeted[MethodInitialize]; err == nil || IsRefusal(err) {
		p.run(ctx, manner{method: MethodDiscover})
		p.runFurther(ctx, manner{MethodDiscover, rich})
	}
	return p.result()
}

// maxRedirectTargets bounds what a server that sends each request elsewhere makes us keep.
const maxRedirectTargets = 20

// addressSet is safe for concurrent use.
type addressSet struct {
	mu        sync.Mutex
	addresses []string
}

func (s *addressSet) add(address card.Address) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.addresses) < maxRedirectTargets && !slices.Contains(s.addresses, address.String()) {
		s.addresses = append(s.addresses, address.String())
	}
}

func (s *addressSet) sorted() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(slices.Values(s.addresses))
}
