package mcpwire_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
)

var initialize = mcpwire.Message{ID: []byte("1"), Method: mcpwire.MethodInitialize}

func dial(t *testing.T, endpoint mcpwire.Endpoint) mcpwire.Conn {
	t.Helper()
	conn, err := endpoint.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

// exchange returns the first message that comes after a call.
func exchange(t *testing.T, conn mcpwire.Conn, call mcpwire.Message) mcpwire.Message {
	t.Helper()
	if err := conn.Write(call); err != nil {
		t.Fatal(err)
	}
	answer, err := conn.Read()
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

// greet returns the answer to initialize from a server that sends event streams.
func greet(t *testing.T, serve http.HandlerFunc) mcpwire.Message {
	t.Helper()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		serve(w, r)
	}))
	defer site.Close()
	conn := dial(t, mcpwire.Endpoint{URL: site.URL})
	defer conn.Close()
	return exchange(t, conn, initialize)
}

func TestBrokenStreamIsResumed(t *testing.T) {
	answer := greet(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Last-Event-ID") == "7" {
			fmt.Fprint(w, ": hello\r\ndata: {\"id\":1,\r\ndata: \"result\":{}}\r\n\r\n")
		} else {
			fmt.Fprint(w, "id: 7\ndata:\n\n")
		}
	})
	if answer.Result == nil {
		t.Errorf("got %s", answer.JSON())
	}
}

func TestStreamWithoutAnAnswerFailsTheCall(t *testing.T) {
	if answer := greet(t, func(http.ResponseWriter, *http.Request) {}); answer.Error == nil {
		t.Errorf("got %s", answer.JSON())
	}
}

func TestPostBackToAnotherSiteIsRefused(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another site got a message") }))
	defer other.Close()
	answer := greet(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
		fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", other.URL)
	})
	if answer.Error == nil {
		t.Errorf("got %s", answer.JSON())
	}
}

func TestOnlyACallThatNeverRanSaysSo(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		status   int
		body     string
		neverRan bool
	}{
		{http.StatusNotFound, ``, true},
		{http.StatusNotFound, `{"jsonrpc":"2.0","id":null,"error":{"code":-32001,"message":"Session not found"}}`, true},
		{http.StatusBadRequest, `{"jsonrpc":"2.0","id":2,"error":{"code":-32000,"message":"Bad Request: No valid session ID provided"}}`, true},
		{http.StatusBadRequest, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Bad Request: Server not initialized"}}`, true},
		{http.StatusBadRequest, `{"jsonrpc":"2.0","id":2,"error":{"code":-32602,"message":"unknown session id in the arguments"}}`, false},
		{http.StatusNotFound, `{"jsonrpc":"2.0","id":2,"error":{"code":-32601,"message":"Method not found"}}`, false},
		{http.StatusBadRequest, `too long`, false},
		{http.StatusBadGateway, `no valid session`, false},
	} {
		server, s := &mcptest.Script{ForgottenStatus: http.StatusNotFound}, startSite(t)
		s.Handle("/", server)
		conn := dial(t, mcpwire.Endpoint{URL: s.URL})
		exchange(t, conn, initialize)
		s.Handle("/", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, test.body, test.status) }))
		if err := exchange(t, conn, mcpwire.Message{ID: []byte("2"), Method: "tools/call"}).Err(); errors.Is(err, mcpwire.ErrNeverRan) != test.neverRan {
			t.Errorf("%d %s gives %v", test.status, test.body, err)
		}
		if !test.neverRan {
			continue
		}
		if _, err := conn.Read(); !errors.Is(err, mcpwire.ErrSessionGone) {
			t.Errorf("the connection ends with %v", err)
		}
	}
}

func TestAnAcceptedCallIsAnsweredOnTheOtherStream(t *testing.T) {
	t.Parallel()
	accepted, s := make(chan struct{}), startSite(t)
	s.Handle("/", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			select {
			case <-accepted:
				w.Header().Set("Content-Type", "text/event-stream")
				fmt.Fprint(w, "data: {\"id\":2,\"result\":{}}\n\n")
			case <-r.Context().Done():
			}
			return
		}
		w.WriteHeader(http.StatusAccepted)
		if peek(r, "ping") {
			accepted <- struct{}{}
		}
	}))
	conn := dial(t, mcpwire.Endpoint{URL: s.URL})
	if err := conn.Write(mcpwire.Message{Method: mcpwire.MethodInitialized}); err != nil {
		t.Fatal(err)
	}
	if answer := exchange(t, conn, mcpwire.Message{ID: []byte("2"), Method: "ping"}); answer.Result == nil {
		t.Errorf("got %s", answer.JSON())
	}
}
