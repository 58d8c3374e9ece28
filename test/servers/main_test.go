// Package servers_test runs the registry's crawl and the guard against the same server, so
// that the two cannot come to disagree on what it offers.
package servers_test

import (
	"cmp"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/guard"
	"github.com/carded-mcp/carded/test/testkit/guardtest"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestMain(m *testing.M) {
	flag.Parse()
	if flag.Arg(0) == localServer {
		serveLocal(flag.Arg(1))
		return
	}
	pgtest.Main(m)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world is a registry, a guard that follows it, and a server of both eras with the tool read.
type world struct {
	*registrytest.Registry
	mcptest.Replies
	t      *testing.T
	mirror *host.Mirror
	script *mcptest.Script
	url    string
	// handler is what the endpoint serves, and quirk may answer a request before the replies do.
	handler atomic.Pointer[http.Handler]
	quirk   atomic.Pointer[func(mcptest.Request) mcptest.Reply]
}

func newWorld(t *testing.T) *world {
	w := &world{Registry: registrytest.Start(t), t: t}
	var err error
	w.mirror, err = host.OpenMirror(t.Context(), host.Config{URL: w.URL, Token: w.As(v1.Host, trust.DefaultOrg).Token})
	check(t, err)
	t.Cleanup(w.mirror.Close)
	w.script = w.replica()
	w.Set("tools/list", mcptest.ToolPage("", "read"))
	w.serve(w.script)
	w.url = w.listen(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) { (*w.handler.Load()).ServeHTTP(rw, r) }))
	return w
}

// replica returns one more instance of the server, with sessions of its own.
func (w *world) replica() *mcptest.Script {
	return &mcptest.Script{Discovers: true, ForgottenStatus: http.StatusNotFound, Answer: func(r mcptest.Request) (reply mcptest.Reply) {
		if quirk := w.quirk.Load(); quirk != nil {
			reply = (*quirk)(r)
		}
		return cmp.Or(reply, w.Answer(r))
	}}
}

// listen serves an endpoint on a site of its own, and returns its URL.
func (w *world) listen(handler http.Handler) string {
	mux := http.NewServeMux()
	mux.Handle("/mcp", handler)
	mux.Handle("/mcp/{$}", handler)
	site := httptest.NewServer(mux)
	w.t.Cleanup(site.Close)
	return site.URL + "/mcp"
}

func (w *world) serve(handler http.Handler) { w.handler.Store(&handler) }

// answer gives a reply to those requests of a method that meet a condition.
func (w *world) answer(method string, when func(mcptest.Request) bool, reply mcptest.Reply) {
	w.quirk.Store(new(func(r mcptest.Request) mcptest.Reply {
		if r.Method == method && when(r) {
			return reply
		}
		return ""
	}))
}

func (w *world) approve(id string) {
	w.ApproveShown(w.Review(id).Reviewed, trust.Terms{})
	check(w.t, w.mirror.Refresh(w.t.Context()))
}

// deaf is a mirror whose reports go nowhere, so that only a crawl can cause a review.
type deaf struct {
	*host.Mirror
	client *host.Client
}

func (d deaf) Client() *host.Client { return d.client }

func (w *world) guard(server guard.Upstream) *guardtest.Host {
	sink := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(rw, "{}") }))
	w.t.Cleanup(sink.Close)
	return guardtest.Start(w.t, guard.Guard{Mirror: deaf{w.mirror, host.NewClient(host.Config{URL: sink.URL, Org: trust.DefaultOrg})}}, server)
}

// client says who the host is. The zero client sends initialize, and offers nothing.
type client struct {
	isModern bool
	offers   string
}

// connect starts a session through a new guard, and returns it with the server's greeting.
func (w *world) connect(c client) (h *guardtest.Host, greeting string) {
	h, offers := w.guard(guard.Remote(w.url, nil, nil)), "{"+c.offers+"}"
	if c.isModern {
		h.Offer(offers)
		return h, string(h.Ask("server/discover", "{}").JSON())
	}
	return h, string(h.Initialize("host", offers).JSON())
}
