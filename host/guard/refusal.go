package guard

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/oauth"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/internal/rawjson"
	"github.com/carded-mcp/carded/trust"
)

// CodeRefused is the JSON-RPC error code of all that a guard refuses by the
// registry's decision. It lies outside the range that JSON-RPC and MCP reserve.
const CodeRefused = -31403

// RefusedError says that the registry does not allow a server.
type RefusedError struct{ Decision trust.Decision }

// ownWords stand for the messages of reasons, which can quote a server, its publisher or an admin.
var ownWords = map[string]string{
	trust.ReasonUnknown:      "No server that this organisation knows of is listed in that form.",
	trust.ReasonNotApproved:  "This organisation has not approved the server, or not in this form.",
	trust.ReasonRejected:     "An admin has rejected it, or withdrawn its approval.",
	trust.ReasonRevoked:      "It has been revoked or blocked.",
	trust.ReasonExpanded:     "It has grown since it was approved, and waits for review.",
	trust.ReasonReported:     "It has shown more than was approved, and waits for review.",
	trust.ReasonDelisted:     "It is no longer listed where the registry found it.",
	trust.ReasonRule:         "A rule of the organisation's policy holds it back; `carded check` says which.",
	reasonSignIn:             "Its sign-in needs an OAuth issuer or scope that is not approved, and waits for review.",
	trust.ReasonToolsUnknown: "",
	trust.ReasonSomeTools:    "",
}

// Error may be shown to a model, so it has only our own words.
func (e *RefusedError) Error() string {
	text := []string{"carded does not allow this server."}
	for _, reason := range e.Decision.Reasons {
		words, known := ownWords[reason.Code]
		switch {
		case reason.Code == trust.ReasonExpired, reason.Code == trust.ReasonStale, reason.Code == host.ReasonUnavailable:
			words = reason.Message
		case !known:
			words = "The reason is " + reason.Code + "; `carded check` says more."
		}
		if words != "" && !slices.Contains(text, words) {
			text = append(text, words)
		}
	}
	return strings.Join(text, " ")
}

// reasons returns all that a decision says, for a person to read.
func reasons(decision trust.Decision) string {
	messages := make([]string, len(decision.Reasons))
	for i, reason := range decision.Reasons {
		messages[i] = reason.Message
	}
	return card.Printable(strings.Join(messages, " "))
}

// heldBackError refuses one request or result of a server that is allowed. A model may read
// it, so it quotes nothing but the request.
type heldBackError struct{ why string }

func (e *heldBackError) Error() string { return e.why }

func holdBack(format string, quotes ...any) error {
	return &heldBackError{"carded refused the request. " + fmt.Sprintf(format, quotes...)}
}

var errParameters = errors.New("the parameters were refused")

// failure returns the response that tells the host of an error.
func failure(request message, err error) message {
	data := func(value jsontext.Value) rawjson.Member { return rawjson.Member{Name: "data", Value: value} }
	reasonsOf := func(decision trust.Decision) rawjson.Member {
		all, _ := json.Marshal(decision.Reasons, jsontext.AllowInvalidUTF8(true)) // strings always encode
		return data(object{}.With("reasons", all).JSON())
	}
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		return request.Fail(CodeRefused, refused.Error(), reasonsOf(refused.Decision))
	} else if held, ok := errors.AsType[*oauth.HeldError](err); ok {
		return request.Fail(CodeRefused, "carded refused the request, because "+held.Error()+". It works once an admin approves that.", reasonsOf(signInRefusal(held)))
	} else if held, ok := errors.AsType[*heldBackError](err); ok {
		return request.Fail(CodeRefused, held.why)
	} else if _, ok := errors.AsType[*mcpwire.RedirectError](err); ok {
		return request.Fail(CodeRefused, "carded refused the request. The server redirects to an address that is not approved; `carded check` says more.")
	} else if errors.Is(err, errParameters) {
		return request.Fail(jsonrpc.CodeInvalidParams, "carded: "+err.Error())
	}
	// Where the server refused what we asked on the host's behalf, the host may know what to do.
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && len(refusal.Data) > 0 {
		return request.Fail(int(refusal.Code), "carded: "+err.Error(), data(jsontext.Value(refusal.Data)))
	} else if ok && refusal.Code != 0 {
		return request.Fail(int(refusal.Code), "carded: "+err.Error())
	}
	return request.Fail(jsonrpc.CodeInternalError, "carded: "+err.Error())
}
