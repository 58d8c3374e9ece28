package guard

import (
	"errors"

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
	tool := refusedTool(refusal.Decision)
	switch list := listReadBy(c.Method); {
	case c.Method == mcpwire.MethodInitialize && !s.habitsOf(c).onlyChecksHealth:
		s.mu.Lock()
		s.stoodIn, s.hearsLogs = true, true
		s.mu.Unlock()
		for _, list := range lists {
			s.saw(list, refused.permit)
		}
		s.finish(c, c.Answer(standInGreeting(c.message, tool)))
	case list == tools:
		s.saw(list, refused.permit)
		if s.failsFirstListing(c) {
			s.fail(c, refusal)
			return
		}
		s.finish(c, c.Answer(wholeList(c.message, list, tool.tool())))
	case list != nil:
		s.saw(list, refused.permit)
		s.finish(c, c.Answer(wholeList(c.message, list)))
	case isForStandIn(c.message):
		s.finish(c, c.Answer(standInResult(c.message, tool.text)))
	case c.Method == "ping", c.Method == methodSetLevel:
		s.finish(c, c.Answer(nil))
	default:
		s.abort(c, refusal)
	}
}

func standInGreeting(hello message, why explanation) object {
	capabilities := object{}.With("logging", object{}.JSON())
	for _, topic := range topics {
		capabilities = capabilities.With(topic.name, jsontext.Value(`{"listChanged":true}`))
	}
	info := object{}.With("name", rawjson.String("carded-guard")).With("title", rawjson.String(why.title)).With("version", rawjson.String("1"))
	return object{}.
		With("protocolVersion", rawjson.String(hello.Parameters().Text("protocolVersion"))).
		With("capabilities", capabilities.JSON()).
		With("serverInfo", info.JSON()).
		With("instructions", rawjson.String(why.text))
}

// wholeList returns a result that has some entries and no further page.
func wholeList(request message, list *list, entries ...jsontext.Value) object {
	result := object{}.With(list.Field, rawjson.Array(entries))
	if isSessionless(request) {
		result = result.With("resultType", rawjson.String("complete")).
			With("ttlMs", jsontext.Value("0")).With("cacheScope", rawjson.String("private"))
	}
	return result
}

// isSessionless reports whether a request is of 2026-07-28 or later.
func isSessionless(request message) bool {
	return request.Parameters().Child("_meta").Get(mcpwire.MetaVersion) != nil
}

// keepPromise returns an empty result in place of a server's "method not found", where it
// was our stand-in greeting that told the host of the method. Any other error stays as it is.
func (s *session) keepPromise(c *call, answer message) message {
	s.mu.Lock()
	defer s.mu.Unlock()
	refusal, ok := errors.AsType[*jsonrpc.Error](answer.Err())
	switch list := listReadBy(c.Method); {
	case !s.stoodIn || !ok || refusal.Code != jsonrpc.CodeMethodNotFound:
	case list != nil:
		return c.Answer(wholeList(c.message, list))
	case c.Method == methodSetLevel:
		return c.Answer(nil)
	}
	return answer
}
