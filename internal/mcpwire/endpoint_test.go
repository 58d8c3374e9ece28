package mcpwire_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/carded-mcp/carded/internal/mcpwire"
)

// greet returns the answer to initialize from a server that sends event streams.
func greet(t *testing.T, serve http.HandlerFunc) mcpwire.Message {
	t.Helper()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		serve(w, r)
	}))
	defer site.Close()
	conn, err := mcpwire.Endpoint{URL: site.URL}.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.Write(mcpwire.Message{ID: []byte("1"), Method: mcpwire.MethodInitialize}); err != nil {
		t.Fatal(err)
	}
	answer, err := conn.Read()
	if err != nil {
		t.Fatal(err)
	}
	return answer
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
