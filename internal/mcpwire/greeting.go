package mcpwire

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/internal/rawjson"
)

// The methods by which a server is greeted.
const (
	MethodDiscover   = "server/discover"
	MethodInitialize = "initialize"
)

const (
	// discoverVersion is the protocol version that the probe speaks after server/discover.
	discoverVersion = "2026-07-28"
	// initializeVersion is the newest that starts with initialize.
	initializeVersion = "2025-11-25"

	clientInfo = `{"name":"carded","version":"1"}`
	// plainOffer shows the tools that stand in for a capability which the client lacks.
	plainOffer = `{}`
	// richOffer has all that honest servers make a tool depend on.
	richOffer = `{"roots":{"listChanged":true},"elicitation":{"form":{},"url":{}},"sampling":{"context":{},"tools":{}},` +
		`"tasks":{"list":{},"cancel":{},"requests":{"sampling":{"createMessage":{}},"elicitation":{"create":{}}}},` +
		`"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]},` +
		`"io.modelcontextprotocol/tasks":{},"io.modelcontextprotocol/skills":{}}}`
)

var errNoVersion = errors.New("the greeting names no protocol version that can be used")

// client is a kind of host that the probe passes for.
type client uint8

const (
	plain client = iota
	rich
	// older is what most hosts in use are. It also gets through to a server that turns
	// the rich one down for a capability that it does not know.
	older
)

// clients has the end of each one's session name, what it offers, and its version for initialize.
var clients = [...]struct{ suffix, offer, version string }{
	plain: {"", plainOffer, initializeVersion},
	rich:  {" rich", richOffer, initializeVersion},
	older: {" older", `{"roots":{"listChanged":true},"elicitation":{}}`, "2025-06-18"},
}

// manner is one way to greet a server.
type manner struct {
	method string
	client client
}

// name is stored, to pair a session with that of an earlier probe.
func (m manner) name() string { return m.method + clients[m.client].suffix }

// greet returns the server's greeting, after which the session is ready for calls.
func (s *session) greet(ctx context.Context, m manner) (jsontext.Value, error) {
	as := clients[m.client]
	if m.method == MethodDiscover {
		return s.discover(ctx, jsontext.Value(as.offer))
	}
	return s.initialize(ctx, as.version, jsontext.Value(as.offer))
}

func (s *session) discover(ctx context.Context, offer jsontext.Value) (jsontext.Value, error) {
	s.meta = rawjson.Object{
		{Name: MetaVersion, Value: rawjson.String(discoverVersion)},
		{Name: "io.modelcontextprotocol/clientInfo", Value: jsontext.Value(clientInfo)},
		{Name: "io.modelcontextprotocol/clientCapabilities", Value: offer},
	}.JSON()
	greeting, err := s.call(ctx, MethodDiscover, nil)
	if err != nil {
		return nil, err
	}
	supported := false
	_ = rawjson.EachElement(rawjson.Find(greeting, "supportedVersions"), func(version jsontext.Value) error { // what is no list names none
		supported = supported || rawjson.Text(version) == discoverVersion
		return nil
	})
	if !supported {
		return nil, errNoVersion
	}
	return greeting, nil
}

func (s *session) initialize(ctx context.Context, version string, offer jsontext.Value) (jsontext.Value, error) {
	greeting, err := s.call(ctx, MethodInitialize, rawjson.Object{
		{Name: "protocolVersion", Value: rawjson.String(version)},
		{Name: "capabilities", Value: offer},
		{Name: "clientInfo", Value: jsontext.Value(clientInfo)},
	})
	if err != nil {
		return nil, err
	}
	if versionIn(greeting) == "" {
		return nil, errNoVersion
	}
	// Some servers refuse this and serve all the same. Any other trouble shows in the next call.
	_ = s.conn.Write(Message{Method: MethodInitialized, Params: jsontext.Value("{}")})
	return greeting, nil
}

// versionIn returns the protocol version that the result of initialize chose.
func versionIn(greeting jsontext.Value) string {
	return rawjson.Text(rawjson.Find(greeting, "protocolVersion"))
}
