package fetch

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// wantIdle checks that c holds no slot and so remembers no host.
func wantIdle(t *testing.T, c *Client) {
	t.Helper()
	for _, l := range []*limiter{c.requests, c.streams} {
		l.mu.Lock()
		if len(l.hosts) > 0 {
			t.Errorf("%d hosts are still in the table", len(l.hosts))
		}
		l.mu.Unlock()
	}
}

// fill takes every slot of a streaming server at url.
func fill(ctx context.Context, t *testing.T, c *Client, url string) []io.ReadCloser {
	t.Helper()
	var bodies []io.ReadCloser
	for range maxRequestsPerHost {
		body, err := open(ctx, c.HTTP(), url, nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = body.Close() })
		bodies = append(bodies, body)
	}
	return bodies
}

func streamOrHello(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/stream" {
		stream(w, r)
		return
	}
	hello(w, r)
}

func TestFullHostMakesOnlyItsOwnCallersWait(t *testing.T) {
	busy, other := serve(t, streamOrHello), serve(t, hello)
	c := loopbackClient(t, Config{})
	bodies := fill(t.Context(), t, c, busy.URL+"/stream")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := c.Get(ctx, Request{URL: busy.URL})
	wantFailure(t, err, CodeTimeout, "waiting behind other requests")
	_, err = open(ctx, c.HTTP(), busy.URL, http.Header{"Accept": {"text/event-stream"}})
	wantFailure(t, err, CodeTimeout, "waiting behind other requests")
	mustGet(t, c, Request{URL: other.URL})

	for _, body := range bodies {
		_ = body.Close()
		_ = body.Close()
		mustGet(t, c, Request{URL: busy.URL})
	}
	wantIdle(t, c)
}

func TestTimeoutStartsWithTheSlot(t *testing.T) {
	const timeout = 400 * time.Millisecond
	s := serve(t, streamOrHello)
	c := loopbackClient(t, Config{Timeout: timeout})
	// Nobody closes these streams. They outlive the timeout, which is not for
	// them, and give up their slots when their context ends.
	streams, cancel := context.WithCancel(t.Context())
	bodies := fill(streams, t, c, s.URL+"/stream")
	time.AfterFunc(2*timeout, cancel)

	mustGet(t, c, Request{URL: s.URL})
	if streams.Err() == nil {
		t.Error("a fifth request ran beside four streams")
	}
	if _, err := io.ReadAll(bodies[0]); !errors.Is(err, context.Canceled) {
		t.Errorf("reading a cancelled stream: %v", err)
	}
}

func TestStreamLimit(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(make([]byte, 101))
		stream(w, r)
	})
	c := loopbackClient(t, Config{MaxStreamBytes: 100})
	body, err := open(t.Context(), c.HTTP(), s.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer body.Close()
	_, err = io.ReadAll(body)
	wantFailure(t, err, CodeTooLarge, "100 bytes")
	wantIdle(t, c)
}

func TestMCPSessionsDoNotDeadlock(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "server"}, nil)
	pick := func(*http.Request) *mcp.Server { return server }
	legacy := serve(t, mcp.NewSSEHandler(pick, nil).ServeHTTP)
	streamable := serve(t, mcp.NewStreamableHTTPHandler(pick, nil).ServeHTTP)
	c := loopbackClient(t, Config{})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()

	probe := func(transport mcp.Transport) {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "client"}, nil).Connect(ctx, transport, nil)
		if err != nil {
			t.Errorf("%T: %v", transport, err)
			return
		}
		defer session.Close()
		if _, err := session.ListTools(ctx, nil); err != nil {
			t.Errorf("%T: %v", transport, err)
		}
	}
	var wg sync.WaitGroup
	for range 3 * maxRequestsPerHost {
		wg.Go(func() { probe(&mcp.SSEClientTransport{Endpoint: legacy.URL, HTTPClient: c.HTTP()}) })
		wg.Go(func() { probe(&mcp.StreamableClientTransport{Endpoint: streamable.URL, HTTPClient: c.HTTP()}) })
	}
	wg.Wait()
}

func TestCodesSurviveMCP(t *testing.T) {
	const endpoint = "https://internal.example.com/?secret"
	f := newFakeNet()
	f.name("internal.example.com", privateIP)
	hc := New(f.config(t, "public")).HTTP()

	for _, transport := range []mcp.Transport{
		&mcp.SSEClientTransport{Endpoint: endpoint, HTTPClient: hc},
		&mcp.StreamableClientTransport{Endpoint: endpoint, HTTPClient: hc},
	} {
		_, err := mcp.NewClient(&mcp.Implementation{Name: "client"}, nil).Connect(t.Context(), transport, nil)
		wantFailure(t, err, CodeAddressBlocked, "outside")
	}
}
