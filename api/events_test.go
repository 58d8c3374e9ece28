package api_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/carded-mcp/carded/api"
	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

type eventStream struct {
	t *testing.T
	io.Closer
	lines *bufio.Scanner
}

func followEvents(t *testing.T, c registrytest.Client, lastID string) eventStream {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	resp, err := c.Do(ctx, apiclient.Request{Method: http.MethodGet, Path: c.OrgPath("/events"), Header: http.Header{"Last-Event-Id": {lastID}}})
	check(t, err)
	t.Cleanup(func() { resp.Body.Close() })
	if kind := resp.Header.Get("Content-Type"); kind != "text/event-stream" {
		t.Errorf("the stream is %s", kind)
	}
	return eventStream{t, resp.Body, bufio.NewScanner(resp.Body)}
}

// next returns the fields of the next event of a type. A comment has the type "".
func (s eventStream) next(kind string) map[string]string {
	s.t.Helper()
	for fields := map[string]string{}; s.lines.Scan(); {
		if name, value, found := strings.Cut(s.lines.Text(), ": "); found {
			fields[name] = value
		} else if fields["event"] == kind {
			return fields
		} else {
			clear(fields)
		}
	}
	s.t.Fatalf("the stream ended before an event of type %q: %v", kind, s.lines.Err())
	return nil
}

func (s eventStream) wantRevocation(r trust.Revocation) (id string) {
	s.t.Helper()
	event := s.next(v1.StreamRevocation)
	if !strings.Contains(event["data"], r.ID) || strings.Contains(event["data"], "lifted_at") == r.LiftedAt.IsZero() {
		s.t.Fatalf("got %s, want %+v", event["data"], r)
	}
	return event["id"]
}

func (s eventStream) wantEnd() {
	s.t.Helper()
	for s.lines.Scan() {
		if strings.Contains(s.lines.Text(), "rev_") {
			s.t.Errorf("a stream that should have ended gave %s", s.lines.Text())
		}
	}
	check(s.t, s.lines.Err())
}

func revokeNamed(c registrytest.Client, name string) trust.Revocation {
	return c.Revoke(trust.Target{Endpoint: "https://" + name + ".example/mcp"})
}

func TestEventsResumeOnAnotherReplica(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	other := r.As(v1.Admin, "globex")
	revokeNamed(r.Client, "before")
	stream := followEvents(t, r.Client, "")
	stream.next(v1.StreamLists)
	revokeNamed(other, "theirs")
	first := revokeNamed(r.Client, "first")
	id := stream.wantRevocation(first)
	stream.Close()

	revokeNamed(other, "theirs-too")
	missed := []trust.Revocation{r.RevokeForAll(trust.Target{Package: "pkg:npm/evil"}), r.Lift(first)}
	stream = followEvents(t, r.Replica().Client, id)
	for _, revocation := range missed {
		stream.wantRevocation(revocation)
	}
	before := stream.next(v1.StreamLists)["data"]
	site := r.Site()
	r.Approve(r.Publish(site, site.Card()))
	if after := stream.next(v1.StreamLists)["data"]; after == before {
		t.Errorf("an approval left the sequences at %s", after)
	}
	if got := send(t, r.Client, http.MethodGet, r.OrgPath("/events"), "", "Last-Event-ID", "x"); got.status/100 != 4 {
		t.Errorf("a bad id gives %d", got.status)
	}
}

func TestAQuietStreamHasHeartbeats(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, func(c *registrytest.Config) { c.API.Heartbeat = time.Millisecond })
	if comment := followEvents(t, r.Client, "").next("")[""]; comment != "heartbeat" {
		t.Errorf("got the comment %q", comment)
	}
}

func TestAStreamEndsWithItsTokenOrItsReplica(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	replica, host := r.Replica(), r.As(v1.Host, r.Org)
	token := registrytest.Get[access.Actor](host, "/v1/whoami")
	host.URL = replica.URL
	revoked, open := followEvents(t, host, ""), followEvents(t, replica.Client, "")
	r.Status(http.MethodDelete, "/v1/tokens/"+token.TokenID, nil)
	revocation := revokeNamed(r.Client, "later")
	revoked.wantEnd()
	open.wantRevocation(revocation)
	replica.Stop()
	open.wantEnd()
}

func TestATokenHoldsOnlySoManyStreams(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, func(c *registrytest.Config) { c.Registry.MaxStreams = 1 })
	host := r.As(v1.Host, r.Org)
	status := func() int { return host.Status(http.MethodGet, host.OrgPath("/events"), nil) }
	stream := followEvents(t, host, "")
	if got := status(); got != http.StatusTooManyRequests {
		t.Errorf("one stream too many gives %d", got)
	}
	followEvents(t, r.Client, "")
	stream.Close()
	registrytest.Eventually(t, "the token may open another", func() bool { return status() == http.StatusOK })
}

// pipeListener gives out its connections, and then fails.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (pipeListener) Close() error { return nil }

func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func TestASlowReaderIsDroppedAlone(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	// stall opens a stream over a pipe, which has no buffer, and takes one byte of it.
	stall := func(patience time.Duration) (dropped *atomic.Bool) {
		dropped = new(atomic.Bool)
		listener := make(pipeListener, 1)
		door := &httptest.Server{Listener: listener, Config: &http.Server{
			Handler:   api.New(api.Config{Registry: r.Core, Metrics: prometheus.NewRegistry(), ReaderPatience: patience}),
			ConnState: func(_ net.Conn, state http.ConnState) { dropped.Store(state == http.StateClosed) },
		}}
		door.Start()
		t.Cleanup(door.Close)
		reader, writer := net.Pipe()
		t.Cleanup(func() { reader.Close() })
		listener <- writer
		close(listener)
		fmt.Fprintf(reader, "GET %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n\r\n", r.OrgPath("/events"), r.Token)
		_, _ = reader.Read(make([]byte, 1)) // it fails if the reader has been dropped already
		return dropped
	}

	stall(time.Hour)
	followEvents(t, r.Client, "").wantRevocation(revokeNamed(r.Client, "any"))
	registrytest.Eventually(t, "the reader is dropped", stall(time.Millisecond).Load)
}
