package guard

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/rawjson"
	"github.com/carded-mcp/carded/trust"
)

// Hosts call a server "connected" once it has greeted, and show neither its instructions nor
// its stderr. All of them show its tools, so a stand-in tool says why there are no others.

// explanation is a stand-in tool. A model reads it, so it has only our own words.
type explanation struct{ name, title, text string }

var (
	serverNotApproved = explanation{name: "carded_server_not_approved", title: "carded: this server is not approved"}
	serverRevoked     = explanation{name: "carded_server_revoked", title: "carded: this server is revoked or blocked"}
	serverUnchecked   = explanation{name: "carded_registry_unavailable", title: "carded: the registry cannot be asked about this server"}
	toolsHidden       = explanation{
		"carded_tools_not_approved", "carded: this server's tools are not approved",
		"carded is hiding this server's tools, because they are not approved in their present form. They appear once an admin approves them.",
	}

	explanations = []explanation{serverNotApproved, serverRevoked, serverUnchecked, toolsHidden}
)

// allowedNow answers a call of a stand-in tool when the server itself is allowed.
const allowedNow = "carded allows this server, and shows those of its tools that an admin has approved. List the tools again to see them."

func refusedTool(decision trust.Decision) explanation {
	tool := serverNotApproved
	if decision.Has(trust.ReasonRevoked) {
		tool = serverRevoked
	} else if decision.Has(host.ReasonUnavailable) {
		tool = serverUnchecked
	}
	tool.text = (&RefusedError{decision}).Error()
	return tool
}

func (e explanation) tool() jsontext.Value {
	return object{}.
		With("name", rawjson.String(e.name)).
		With("title", rawjson.String(e.title)).
		With("description", rawjson.String(e.text+" This tool only says so.")).
		With("inputSchema", jsontext.Value(`{"type":"object","properties":{}}`)).
		With("annotations", jsontext.Value(`{"readOnlyHint":true,"openWorldHint":false}`)).JSON()
}

func isForStandIn(request message) bool {
	name := request.Parameters().Text("name")
	return request.Method == tools.Use && slices.ContainsFunc(explanations, func(e explanation) bool { return e.name == name })
}

// standInResult returns the result of a stand-in tool.
func standInResult(request message, text string) object {
	content := object{}.With("type", rawjson.String("text")).With("text", rawjson.String(text))
	result := object{}.With("content", rawjson.Array([]jsontext.Value{content.JSON()})).With("isError", jsonTrue)
	if isSessionless(request) {
		result = result.With("resultType", rawjson.String("complete"))
	}
	return result
}

// habits say how a host differs from most, where that lets a person see more.
type habits struct {
	// showsListFailure means that it shows why tools/list failed, and then asks again.
	// Codex shows it too, but gives the server up.
	showsListFailure bool
	// onlyChecksHealth means that it greets, says whether that worked, and leaves.
	onlyChecksHealth bool
}

// clientOf returns what the sender of a request says of itself.
func (s *session) clientOf(c *call) object {
	s.mu.Lock()
	hello := s.hello
	s.mu.Unlock()
	if hello != nil {
		return hello.Parameters().Child("clientInfo")
	}
	return c.Parameters().Child("_meta").Child(metaClient)
}

// habitsOf goes by the name that the sender of a request gives itself.
func (s *session) habitsOf(c *call) habits {
	client := s.clientOf(c)
	return habits{
		showsListFailure: client.Text("name") == "claude-code",
		onlyChecksHealth: client.Text("name") == "mcp-test-client" && client.Text("version") == "0.0.1", // gemini mcp list
	}
}

// failsFirstListing reports whether a tools/list should fail with the reason, in place of
// giving a stand-in tool. A later failure would leave the host with the tools that it had.
func (s *session) failsFirstListing(c *call) bool {
	return c.isFirstListing && s.habitsOf(c).showsListFailure
}

// logRefusal sends the reasons in full to a host that takes log messages, which are for
// people, unless they are what it sent last. It returns what to pass as logged next time.
func (s *session) logRefusal(chosen choice, logged string) string {
	s.mu.Lock()
	isHeard := s.greeted && s.hearsLogs
	s.mu.Unlock()
	if chosen.permit.MayConnect() || !isHeard {
		return ""
	}
	text := "carded does not allow this server. " + reasons(s.reporter(chosen.target).explain(chosen.permit.Decision))
	if text != logged {
		params := object{}.With("level", rawjson.String("error")).With("logger", rawjson.String("carded")).With("data", rawjson.String(text))
		s.tell(message{Method: "notifications/message", Params: params.JSON()})
	}
	return text
}
