package conformance_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/carded-mcp/carded/internal/mcpwire"
)

const sessionHeader = "Mcp-Session-Id"

// bridge serves Streamable HTTP in front of guards on stdio: one for each session, and
// one for each request that has none. It passes messages on as they are, and checks nothing.
type bridge struct {
	start func() (*runningGuard, error)

	mu       sync.Mutex
	sessions map[string]*bridged
}

// bridged is a guard, with the requests that wait for it.
type bridged struct {
	*runningGuard
	mu      sync.Mutex
	waiting map[string]chan mcpwire.Message
}

func (b *bridge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	text, _ := io.ReadAll(r.Body) // a part of one is no message
	m, err := mcpwire.ParseMessage(text)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	b.mu.Lock()
	guard := b.sessions[r.Header.Get(sessionHeader)]
	b.mu.Unlock()
	if guard == nil {
		running, err := b.start()
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		guard = &bridged{runningGuard: running, waiting: map[string]chan mcpwire.Message{}}
		go guard.route()
		if m.Method == mcpwire.MethodInitialize {
			w.Header().Set(sessionHeader, b.keep(guard))
		} else {
			defer guard.stop()
		}
	}
	guard.exchange(w, r, m)
}

func (b *bridge) keep(guard *bridged) (session string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	session = rand.Text()
	b.sessions[session] = guard
	return session
}

func (b *bridge) close() {
	for _, guard := range b.sessions {
		guard.stop()
	}
}

// route gives an answer to its request, and all else to any request that waits.
func (g *bridged) route() {
	for m, err := g.Read(); err == nil; m, err = g.Read() {
		g.mu.Lock()
		for key, messages := range g.waiting {
			if m.Method != "" || key == mcpwire.Key(m.ID) {
				messages <- m
				break
			}
		}
		g.mu.Unlock()
	}
}

func (g *bridged) await(key string) (messages chan mcpwire.Message, leave func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting[key] = make(chan mcpwire.Message, 100)
	return g.waiting[key], func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.waiting, key)
	}
}

// exchange answers with a stream or, if an error comes first, with that and its status.
func (g *bridged) exchange(w http.ResponseWriter, r *http.Request, request mcpwire.Message) {
	if !request.IsCall() {
		_ = g.Write(request) // a guard that has gone fails the next call
		w.WriteHeader(http.StatusAccepted)
		return
	}
	messages, leave := g.await(mcpwire.Key(request.ID))
	defer leave()
	if err := g.Write(request); err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	for streaming := false; ; streaming = true {
		var m mcpwire.Message
		select {
		case m = <-messages:
		case <-r.Context().Done():
			return
		}
		if m.Error != nil && !streaming {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(statusOf(m, r))
			_, _ = w.Write(m.JSON())
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: %s\n\n", m.JSON())
		if http.NewResponseController(w).Flush() != nil || m.Method == "" {
			return
		}
	}
}

// statusOf gives an error the status that it has on HTTP without sessions.
func statusOf(answer mcpwire.Message, r *http.Request) int {
	refusal, refused := errors.AsType[*jsonrpc.Error](answer.Err())
	if !refused || r.Header.Get(sessionHeader) != "" {
		return http.StatusOK
	}
	const codeMissingCapability = -32021
	switch refusal.Code {
	case jsonrpc.CodeMethodNotFound:
		return http.StatusNotFound
	case jsonrpc.CodeInvalidParams, codeMissingCapability, codeUnsupportedVersion:
		return http.StatusBadRequest
	}
	return http.StatusOK
}
