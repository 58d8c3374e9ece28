package guard

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/internal/rawjson"
)

// standIn answers for a server that is refused. It keeps the session alive, so that
// the server can take over once it is approved.
//
// It fails server/discover, since we cannot know whether the server speaks a
// version without a handshake. Hosts then try initialize, which we can repeat later.
func (s *session) standIn(c *call, refused choice) {
	refusal := &RefusedError{s.reporter(refused.target).explain(refused.permit.Decision)}
	switch empty := emptyList(c.message); {
	case c.Method == mcpwire.MethodInitialize:
		s.mu.Lock()
		s.stoodIn = true
		s.mu.Unlock()
		s.sawRefusal(lists...)
		s.finish(c, c.Answer(standInGreeting(c.message, refusal)))
	case empty != nil:
		if list := listOf(c.Method); list != nil {
			s.sawRefusal(list)
		}
		s.finish(c, c.Answer(empty))
	case c.Method == "ping":
		s.finish(c, c.Answer(nil))
	default:
		s.abort(c, refusal)
	}
}

func (s *session) sawRefusal(lists ...*list) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, list := range lists {
		s.views[list] = view{refused: true}
	}
}

func standInGreeting(hello message, refusal error) object {
	var capabilities object
	for _, list := range lists {
		capabilities = capabilities.With(list.Capability, jsontext.Value(`{"listChanged":true}`))
	}
	return object{}.
		With("protocolVersion", rawjson.String(hello.Parameters().Text("protocolVersion"))).
		With("capabilities", capabilities.JSON()).
		With("serverInfo", jsontext.Value(`{"name":"carded-guard","version":"1"}`)).
		With("instructions", rawjson.String(refusal.Error()))
}

// emptyList returns a result without entries, or nil if the request is for no list.
func emptyList(request message) object {
	field := "resources"
	if list := listOf(request.Method); list != nil {
		field = list.Field
	} else if request.Method != "resources/list" {
		return nil
	}
	result := object{}.With(field, rawjson.Array(nil))
	if request.Parameters().Child("_meta").Get(mcpwire.MetaVersion) != nil {
		result = result.With("resultType", rawjson.String("complete")).
			With("ttlMs", jsontext.Value("0")).With("cacheScope", rawjson.String("private"))
	}
	return result
}

// promised returns an empty list in place of a server's "method not found", where it was our
// stand-in greeting that told the host of the list. For any other error it returns nil.
func (s *session) promised(c *call, answer message) object {
	s.mu.Lock()
	defer s.mu.Unlock()
	failure, err := rawjson.ReadObject(answer.Error)
	if !s.stoodIn || err != nil || string(failure.Get("code")) != strconv.Itoa(jsonrpc.CodeMethodNotFound) {
		return nil
	}
	return emptyList(c.message)
}
