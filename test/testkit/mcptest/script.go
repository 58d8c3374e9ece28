package mcptest

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Script is a server that is written by hand, for the quirks that no SDK would let
// through. It is an [net/http.Handler], and [Script.Serve] runs it on stdio. The zero Script
// answers initialize, ping, tools/call and an empty tools/list. Set its fields before use.
type Script struct {
	// Answer may take over any request. It returns a [Result], a [Failure] or [Silence],
	// or "" to leave the request to the defaults. It also sees notifications and responses.
	Answer func(Request) Reply
	// Capabilities are JSON, and by default {"tools":{}}.
	Capabilities string
	// Discovers makes it answer server/discover too.
	Discovers bool
	// Frame turns a response into the bytes that are sent, which by default are one line.
	Frame func(response string) string
	// ContentType is by default application/json.
	ContentType string
	// ForgottenStatus is 404 or 400, as TypeScript servers send, for a session that
	// [Script.Restart] ended. Without it the server issues no Mcp-Session-Id.
	ForgottenStatus int

	mu       sync.Mutex
	requests []Request
	// sessions has each client's capabilities by its session's id.
	sessions map[string]string
}

// A Request is a message that a [Script] got.
type Request struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params struct {
		Name string `json:"name"`
		URI  string `json:"uri"`
		// Cursor is JSON, so that it tells none from the empty one.
		Cursor       jsontext.Value `json:"cursor"`
		Capabilities jsontext.Value `json:"capabilities"`
		Meta         struct {
			Version      string         `json:"io.modelcontextprotocol/protocolVersion"`
			Capabilities jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities"`
		} `json:"_meta"`
	} `json:"params"`
	// Text is the whole message.
	Text string `json:"-"`

	offered string
}

// Modern reports whether the request is of 2026-07-28 or later, which has no initialize.
func (r Request) Modern() bool { return r.Params.Meta.Version != "" }

// Offers reports whether the client has a capability or an extension, such as "sampling".
// After initialize over HTTP, only a server with sessions knows.
func (r Request) Offers(name string) bool { return strings.Contains(r.offered, `"`+name+`"`) }

// A Reply is the member of a response that holds its outcome.
type Reply string

// Silence gives no answer. Over HTTP it is an event stream that stays empty.
const Silence Reply = "silence"

// Result returns a reply whose result is any text, JSON or not.
func Result(text string) Reply { return Reply(`"result":` + text) }

// Failure returns a reply with a JSON-RPC error.
func Failure(code int, message string) Reply {
	return Reply(fmt.Sprintf(`"error":{"code":%d,"message":%q}`, code, message))
}

// ToolPage returns a page of tools/list with a [Tool] for each name. The cursor is JSON, or "" for none.
func ToolPage(cursor string, names ...string) Reply {
	tools := make([]string, len(names))
	for i, name := range names {
		tools[i] = string(Tool(name, ""))
	}
	if cursor != "" {
		cursor = `,"nextCursor":` + cursor
	}
	return Result(`{"tools":[` + strings.Join(tools, ",") + `]` + cursor + `}`)
}

// Requests returns the messages of a method that were handled, in order.
func (s *Script) Requests(method string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return r.Method != method })
}

// Serve runs one session, a message to a line, until the input ends.
func (s *Script) Serve(in io.Reader, out io.Writer) error {
	lines, offered := bufio.NewScanner(in), ""
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		request, err := readRequest(lines.Bytes())
		if err != nil {
			return err
		}
		offered = cmp.Or(string(request.Params.Capabilities), offered)
		if _, err := io.WriteString(out, s.respond(request, offered)); err != nil {
			return err
		}
	}
	return lines.Err()
}

func readRequest(text []byte) (Request, error) {
	request := Request{Text: string(text)}
	err := json.Unmarshal(text, &request, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return request, err
}

func (r Request) isCall() bool { return r.Method != "" && r.ID != nil }

// respond returns the bytes that answer a request, if any.
func (s *Script) respond(request Request, offered string) string {
	request.offered = cmp.Or(string(request.Params.Meta.Capabilities), offered)
	s.mu.Lock()
	s.requests = append(s.requests, request)
	s.mu.Unlock()
	var reply Reply
	if s.Answer != nil {
		reply = s.Answer(request)
	}
	if !request.isCall() || reply == Silence {
		return ""
	}
	response := fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`, request.ID, cmp.Or(reply, s.byDefault(request)))
	if s.Frame != nil {
		return s.Frame(response)
	}
	return response + "\n"
}

func (s *Script) byDefault(request Request) Reply {
	const info = `{"name":"scripted","version":"1.0.0"}`
	capabilities := `"capabilities":` + cmp.Or(s.Capabilities, `{"tools":{}}`)
	switch request.Method {
	case "initialize":
		return Result(`{"protocolVersion":"2025-11-25",` + capabilities + `,"serverInfo":` + info + `}`)
	case "server/discover":
		if s.Discovers {
			return Result(`{"supportedVersions":["2026-07-28"],` + capabilities + `,"_meta":{"io.modelcontextprotocol/serverInfo":` + info + `}}`)
		}
	case "ping":
		return Result(`{}`)
	case "tools/list":
		return ToolPage("")
	case "tools/call":
		return Result(fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, "called "+request.Params.Name))
	}
	return Failure(-32601, "Method not found")
}
