package guard_test

import (
	"context"
	"errors"
	"flag"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/guard"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestMain(m *testing.M) {
	flag.Parse()
	switch flag.Arg(0) {
	case "notes":
		if os.Getenv("CARDED_TOKEN") == "" {
			_ = mcptest.New("notes", "1.0.0", mcptest.Tools("read", "erase")...).Run(context.Background(), &mcp.StdioTransport{})
		}
	case "launched":
		serveLaunched(flag.Args()[1:])
	case "echo":
		serveEcho()
	default:
		pgtest.Main(m)
	}
}

// child returns a command that runs one of the servers in TestMain.
func child(t testing.TB, name string) []string {
	self, err := os.Executable()
	check(t, err)
	return []string{self, name}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world is a registry, and a guard that follows it.
type world struct {
	*registrytest.Registry
	guard  guard.Guard
	mirror *host.Mirror
	log    registrytest.Log
	clock  registrytest.Clock
	t      testing.TB
}

func newWorld(t testing.TB) *world {
	w := &world{Registry: registrytest.Start(t), t: t}
	var err error
	w.mirror, err = host.OpenMirror(t.Context(), host.Config{URL: w.URL, Token: w.As(v1.Host, trust.DefaultOrg).Token, Now: w.clock.Now})
	check(t, err)
	t.Cleanup(w.mirror.Close)
	w.guard = guard.Guard{Mirror: w.mirror, Logger: slog.New(slog.NewTextHandler(&w.log, nil))}
	return w
}

// publish serves an endpoint, and has the registry crawl it.
func (w *world) publish(handler http.Handler) (url, id string) {
	mux := http.NewServeMux()
	mux.Handle("/mcp", handler)
	site := httptest.NewServer(mux)
	w.t.Cleanup(site.Close)
	return site.URL + "/mcp", w.CrawlOne(site.URL + "/mcp").ID
}

// observed returns the observation of a server with some tools.
func observed(t testing.TB, tools ...string) []byte {
	items, err := json.Marshal(mcptest.Tools(tools...))
	check(t, err)
	return []byte(`{"greeting":{},"tools":{"whole":true,"items":` + string(items) + `}}`)
}

// addLocal lists a command with some tools.
func (w *world) addLocal(argv []string, tools ...string) (id string) {
	request := v1.LocalServerRequest{Name: "local", Command: argv, Observation: observed(w.t, tools...)}
	return registrytest.Post[v1.Server](w.Client, w.OrgPath("/servers"), request).ID
}

// approve approves all that waits of a server.
func (w *world) approve(id string, terms trust.Terms) {
	w.ApproveShown(w.Review(id).Reviewed, terms)
	check(w.t, w.mirror.Refresh(w.t.Context()))
}

func (w *world) monitorByPolicy() {
	_, err := w.In(w.Org).SetPolicy(w.t.Context(), []byte("mode: monitor"), "", nil)
	check(w.t, err)
	check(w.t, w.mirror.Refresh(w.t.Context()))
}

func (w *world) awaitReported(id string, n int) {
	registrytest.Eventually(w.t, "the guard has reported", func() bool { return len(w.Review(id).Reported) == n })
}

func (w *world) awaitLog(text string) {
	registrytest.Eventually(w.t, "the guard logs "+text, func() bool { return strings.Contains(w.log.String(), text) })
}

// serve runs the guard until the test ends, and returns the host's ends of its streams.
func (w *world) serve(server guard.Upstream) (io.ReadCloser, io.WriteCloser) {
	in, toGuard, err := os.Pipe()
	check(w.t, err)
	fromGuard, out, err := os.Pipe()
	check(w.t, err)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer out.Close()
		if err := w.guard.Serve(w.t.Context(), server, in, out); err != nil {
			w.t.Error(err)
		}
	}()
	w.t.Cleanup(func() {
		<-done
		in.Close()
	})
	return fromGuard, toGuard
}

// client is a host on the SDK.
type client struct {
	*mcp.ClientSession
	changes chan struct{}
	t       testing.TB
}

func (w *world) connect(server guard.Upstream) client {
	in, out := w.serve(server)
	return connect(w.t, &mcp.IOTransport{Reader: in, Writer: out})
}

func connect(t testing.TB, transport mcp.Transport) client {
	t.Helper()
	c := client{changes: make(chan struct{}, 100), t: t}
	sdk := mcp.NewClient(&mcp.Implementation{Name: "host", Version: "1"}, &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { c.changes <- struct{}{} },
	})
	var err error
	c.ClientSession, err = sdk.Connect(t.Context(), transport, nil)
	check(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func (c client) wantTools(want ...string) {
	c.t.Helper()
	var got []string
	for tool, err := range c.Tools(c.t.Context(), nil) {
		check(c.t, err)
		got = append(got, tool.Name)
	}
	if !slices.Equal(got, want) {
		c.t.Fatalf("got the tools %q, want %q", got, want)
	}
}

func (c client) call(name string) error {
	_, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: name})
	return err
}

func wantRefusal(t testing.TB, err error, text string) {
	t.Helper()
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); !ok || refusal.Code != guard.CodeRefused || !strings.Contains(refusal.Message, text) {
		t.Fatalf("got %v, want a refusal with %q", err, text)
	}
}
