package mcpwire_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/site"
)

var (
	// The SDK's types cannot hold the second tool, and would change the first.
	tools = []mcptest.Definition{
		[]byte(`{"name":"a","inputSchema":{"type":"object","maximum":9007199254740993},"execution":{"new":1}}`),
		[]byte(`{"name":"b","annotations":"odd"}`),
	}
	prompts   = []mcptest.Definition{[]byte(`{"name":"greet"}`)}
	templates = []mcptest.Definition{[]byte(`{"name":"file","uriTemplate":"file:///{path}"}`)}
)

func fullServer() *mcptest.Server {
	server := mcptest.New("acme", "1.0.0", tools...)
	server.SetInstructions("Be brief.")
	server.SetPrompts(prompts...)
	server.SetTemplates(templates...)
	server.SetPageSize(1)
	return server
}

func wholeList(items []mcptest.Definition) card.List {
	list := card.List{Whole: true}
	for _, item := range items {
		list.Items = append(list.Items, jsontext.Value(item))
	}
	return list
}

func checkFull(t *testing.T, o card.Observation, err error) {
	t.Helper()
	got := []card.List{o.Tools(), o.Lists[card.KindPrompt], o.Lists[card.KindTemplate]}
	want := []card.List{wholeList(tools), wholeList(prompts), wholeList(templates)}
	if err != nil || !reflect.DeepEqual(got, want) || !bytes.Contains(o.Greeting, []byte("Be brief.")) {
		body, _ := o.Marshal()
		t.Errorf("observed %s, %v, want the whole server", body, err)
	}
}

func observe(ctx context.Context, t *testing.T, handler http.Handler) (card.Observation, *site.Site, error) {
	s := site.Start()
	t.Cleanup(s.Close)
	s.Handle("/mcp", handler)
	transport := new(http.Transport)
	t.Cleanup(transport.CloseIdleConnections)
	o, err := mcpwire.Remote{URL: s.URL + "/mcp?key=secret", HTTP: transport}.Observe(ctx)
	if err != nil && strings.Contains(err.Error(), "secret") {
		t.Errorf("the error %q repeats the query", err)
	}
	return o, s, err
}

func TestEveryTransport(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		handler func(*mcptest.Server) http.Handler
		// versions are those of the sessions, in order.
		transport string
		versions  []string
	}{
		"stateful":  {(*mcptest.Server).Stateful, card.TransportStreamable, []string{"2025-11-25"}},
		"stateless": {(*mcptest.Server).Stateless, card.TransportStreamable, []string{"2026-07-28", "2025-11-25"}},
		"sse":       {(*mcptest.Server).SSE, card.TransportSSE, []string{"2025-11-25"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := fullServer()
			o, s, err := observe(t.Context(), t, test.handler(server))
			checkFull(t, o, err)
			for _, version := range test.versions {
				if name != "sse" && !slices.ContainsFunc(s.Requests(), func(r site.Request) bool { return r.Header.Get("Mcp-Protocol-Version") == version }) {
					t.Errorf("no request names the version %s", version)
				}
			}
			if len(o.Sessions) != 2*len(test.versions)+1 || o.HasGaps() || !bytes.Contains(o.Greeting, []byte(test.versions[0])) {
				t.Errorf("sessions %s, first greeting %s", o.Sessions, o.Greeting)
			}
			ended := slices.DeleteFunc(s.Requests(), func(r site.Request) bool { return r.Method != http.MethodDelete })
			if name == "stateful" && len(ended) != len(o.Sessions) {
				t.Errorf("%d of %d sessions were ended", len(ended), len(o.Sessions))
			}
			if o.Transport != test.transport || !o.Anonymous || len(server.Calls()) > 0 {
				t.Errorf("transport %s, anonymous %t, calls %q", o.Transport, o.Anonymous, server.Calls())
			}
		})
	}
}

func TestObserveCommand(t *testing.T) {
	t.Parallel()
	o, err := mcpwire.ObserveCommand(t.Context(), local("full"), io.Discard)
	checkFull(t, o, err)
	if o, err := mcpwire.ObserveCommand(t.Context(), []string{t.TempDir() + "/missing"}, io.Discard); err == nil || o.Greeting != nil {
		t.Errorf("a missing program gives %s, %v", o.Greeting, err)
	}
}

// A reply answers one JSON-RPC request.
type reply func(w http.ResponseWriter, id, cursor string)

func withStatus(status int, challenge string) reply {
	return func(w http.ResponseWriter, _, _ string) {
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(status)
	}
}

// withMember replies with a result or an error, in which CURSOR is the request's.
func withMember(member string) reply {
	return func(w http.ResponseWriter, id, cursor string) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, id, strings.ReplaceAll(member, "CURSOR", cursor))
	}
}

// overriding is the full server, but for the methods that have a reply.
func overriding(replies map[string]reply) http.Handler {
	next := fullServer().Stateless()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     jsontext.Value
			Method string
			Params struct{ Cursor string }
		}
		body, _ := io.ReadAll(r.Body)
		if json.Unmarshal(body, &request, json.MatchCaseInsensitiveNames(true)) == nil && replies[request.Method] != nil {
			replies[request.Method](w, string(request.ID), request.Params.Cursor)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

func TestListsThatBreakOff(t *testing.T) {
	t.Parallel()
	const listTools, listPrompts = "tools/list", "prompts/list"
	signIn, down := withStatus(http.StatusUnauthorized, "Bearer"), withStatus(http.StatusBadGateway, "")
	unknown := withMember(`"error":{"code":-32601,"message":"no such method"}`)
	for name, test := range map[string]struct {
		replies    map[string]reply
		failure    string // a part of the ListError
		challenged bool
	}{
		"an outage":                {map[string]reply{listTools: down}, "502", false},
		"sign-in":                  {map[string]reply{listTools: signIn}, "", true},
		"more scopes":              {map[string]reply{listTools: withStatus(http.StatusForbidden, `Bearer scope="a"`)}, "", true},
		"an outage, then sign-in":  {map[string]reply{listTools: down, listPrompts: signIn}, "502", true},
		"promised tools are amiss": {map[string]reply{listTools: unknown}, "no such method", false},
		"no prompts after all":     {map[string]reply{listPrompts: unknown}, "", false},
		"a circle":                 {map[string]reply{listTools: withMember(`"result":{"tools":[],"nextCursor":"x"}`)}, "circle", false},
		"no end":                   {map[string]reply{listTools: withMember(`"result":{"tools":[],"nextCursor":"CURSORx"}`)}, "1000 pages", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o, _, err := observe(t.Context(), t, overriding(test.replies))
			if _, partial := errors.AsType[*mcpwire.ListError](err); partial != (test.failure != "") || err != nil && !strings.Contains(err.Error(), test.failure) {
				t.Errorf("error = %v, want %q", err, test.failure)
			}
			if o.Tools().Whole != (test.replies[listTools] == nil) || (o.Challenge != nil) != test.challenged {
				t.Errorf("whole tools %t, challenge %v", o.Tools().Whole, o.Challenge)
			}
		})
	}
}

func TestChallenges(t *testing.T) {
	t.Parallel()
	for header, want := range map[string]card.Challenge{
		``:                {},
		`Basic realm="x"`: {Scheme: "basic"},
		`Basic realm="x", Bearer scope="a b", resource_metadata="https://acme.example/m"`: {
			Scheme: "bearer", Scope: "a b", ResourceMetadata: "https://acme.example/m",
		},
	} {
		o, _, err := observe(t.Context(), t, mcptest.SignIn(nil, "", header))
		if err != nil || o.Challenge == nil || *o.Challenge != want || o.Anonymous {
			t.Errorf("%s gives %+v, %v, want %+v", header, o.Challenge, err, want)
		}
	}
}

func TestAServerThatHangsIsATimeout(t *testing.T) {
	t.Parallel()
	server := fullServer()
	server.SetFault(mcptest.Fault{Method: "tools/list", Hang: true})
	for _, handler := range []http.Handler{server.Stateful(), server.Stateless(), server.SSE()} {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		if _, _, err := observe(ctx, t, handler); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("error = %v, want a timeout", err)
		}
		cancel()
	}
}
