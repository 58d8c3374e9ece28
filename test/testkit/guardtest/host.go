// Package guardtest plays a host in front of a guard, message by message, so that no SDK
// mends or hides what the guard sends.
package guardtest

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host/guard"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/internal/rawjson"
)

// Host is one session with a guard. It is not for concurrent use.
type Host struct {
	t        testing.TB
	lines    *mcpwire.Lines
	incoming chan mcpwire.Message
	// unread are messages that came while another was awaited.
	unread []mcpwire.Message
	meta   jsontext.Value
	lastID int
}

// backlog is how many messages a guard can send before the test reads any.
const backlog = 4096

// Start runs a guard until the test ends.
func Start(t testing.TB, g guard.Guard, server guard.Upstream) *Host {
	fromHost, toGuard := io.Pipe()
	fromGuard, toHost := io.Pipe()
	h := &Host{t: t, lines: mcpwire.NewLines(fromGuard, toGuard), incoming: make(chan mcpwire.Message, backlog)}
	done := make(chan struct{})
	go func() {
		defer close(done)
		toHost.CloseWithError(g.Serve(t.Context(), server, fromHost, toHost))
		fromHost.Close()
	}()
	go func() {
		defer close(h.incoming)
		for m, err := h.lines.Read(); err == nil; m, err = h.lines.Read() {
			h.incoming <- m
		}
	}()
	t.Cleanup(func() { <-done })
	return h
}

// Initialize greets as a host of 2025-11-25 with some name and capabilities, and returns the answer.
func (h *Host) Initialize(name, capabilities string) mcpwire.Message {
	h.t.Helper()
	answer := h.Ask(mcpwire.MethodInitialize, `{"protocolVersion":"2025-11-25","capabilities":`+capabilities+`,"clientInfo":{"name":"`+name+`","version":"0.0.1"}}`)
	h.Send(mcpwire.Message{Method: mcpwire.MethodInitialized})
	return answer
}

// Offer makes later requests those of a host of 2026-07-28 with some capabilities.
func (h *Host) Offer(capabilities string) {
	h.meta = jsontext.Value(`{"` + mcpwire.MetaVersion + `":"2026-07-28","io.modelcontextprotocol/clientCapabilities":` + capabilities + `}`)
}

// Send writes a message as it is.
func (h *Host) Send(m mcpwire.Message) {
	h.t.Helper()
	if err := h.lines.Write(m); err != nil {
		h.t.Fatal(err)
	}
}

// Begin sends a request, and returns its id.
func (h *Host) Begin(method, params string) jsontext.Value {
	h.t.Helper()
	h.lastID++
	request := mcpwire.Message{ID: jsontext.Value(strconv.Itoa(h.lastID)), Method: method, Params: jsontext.Value(params)}
	if h.meta != nil {
		request.Params = request.Parameters().With("_meta", h.meta).JSON()
	}
	h.Send(request)
	return request.ID
}

// Ask sends a request, and returns its answer.
func (h *Host) Ask(method, params string) mcpwire.Message {
	h.t.Helper()
	return h.Answer(h.Begin(method, params))
}

// Answer waits for the answer to a request.
func (h *Host) Answer(id jsontext.Value) mcpwire.Message {
	h.t.Helper()
	return h.await(func(m mcpwire.Message) bool { return m.Method == "" && slices.Equal(m.ID, id) })
}

// Await waits for a notification or request of a method.
func (h *Host) Await(method string) mcpwire.Message {
	h.t.Helper()
	return h.await(func(m mcpwire.Message) bool { return m.Method == method })
}

func (h *Host) await(isWanted func(mcpwire.Message) bool) mcpwire.Message {
	h.t.Helper()
	for {
		if i := slices.IndexFunc(h.unread, isWanted); i >= 0 {
			m := h.unread[i]
			h.unread = slices.Delete(h.unread, i, i+1)
			return m
		}
		m, open := <-h.incoming
		if !open {
			h.t.Fatal("the guard has ended")
		}
		h.unread = append(h.unread, m)
	}
}

// List follows every cursor of a list's method, even the empty one, and returns the entries' keys.
func (h *Host) List(method string) (keys []string) {
	h.t.Helper()
	spec := card.ListSpec{Field: "resources", Key: "uri"}
	if i := slices.IndexFunc(card.Lists, func(list card.ListSpec) bool { return list.Method == method }); i >= 0 {
		spec = card.Lists[i]
	}
	for params := "{}"; ; {
		page, err := mcpwire.ReadPage([]byte(h.Want(method, params)), spec.Field)
		if err != nil {
			h.t.Fatal(err)
		}
		for _, entry := range page.Entries {
			members, _ := rawjson.ReadObject(entry) // anything else has no key
			keys = append(keys, members.Text(spec.Key))
		}
		if page.Cursor == nil {
			return keys
		}
		params = `{"cursor":` + string(page.Cursor) + `}`
	}
}

// WantList fails the test unless a list has these keys, in this order.
func (h *Host) WantList(method string, want ...string) {
	h.t.Helper()
	if got := h.List(method); !slices.Equal(got, want) {
		h.t.Fatalf("%s gave %q, want %q", method, got, want)
	}
}

// Want fails the test unless a request succeeds, and returns its result.
func (h *Host) Want(method, params string) string {
	h.t.Helper()
	answer := h.Ask(method, params)
	if err := answer.Err(); err != nil {
		h.t.Fatalf("%s %s failed: %v", method, params, err)
	}
	return string(answer.Result)
}

// WantRefusal fails the test unless the guard refuses a request with some text.
func (h *Host) WantRefusal(method, params, text string) {
	h.t.Helper()
	answer := h.Ask(method, params)
	if refusal, ok := errors.AsType[*jsonrpc.Error](answer.Err()); !ok || refusal.Code != guard.CodeRefused || !strings.Contains(refusal.Message, text) {
		h.t.Errorf("%s %s gave %s, want a refusal with %q", method, params, answer.JSON(), text)
	}
}
