package trust

import (
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/jsonout"
)

// MarshalJSON implements [json.Marshaler].
func (d Decision) MarshalJSON() ([]byte, error) { return d.AppendJSON(nil) }

// AppendJSON appends the decision's only JSON form. Reflection would take several
// times as long as deciding does, so it is kept for the members that few answers have.
func (d *Decision) AppendJSON(out []byte) (_ []byte, err error) {
	out = jsonout.String(out, `{"decision":`, string(d.Verdict))
	if d.WouldBe != "" {
		out = jsonout.String(out, `,"would_be":`, string(d.WouldBe))
	}
	out = append(out, `,"reasons":[`...)
	for i, reason := range d.Reasons {
		if i > 0 {
			out = append(out, ',')
		}
		out = jsonout.String(out, `{"code":`, reason.Code)
		out = append(jsonout.String(out, `,"message":`, reason.Message), '}')
	}
	out = append(out, ']')
	if d.ServerID != "" {
		out = jsonout.String(out, `,"server_id":`, d.ServerID)
	}
	if !d.Digest.IsZero() {
		out = append(d.Digest.Append(append(out, `,"digest":"`...)), '"')
	}
	if out, err = appendList(append(out, `,"changes":`...), d.Changes); err != nil {
		return nil, err
	}
	if d.MoreChanges != 0 {
		out = strconv.AppendInt(append(out, `,"more_changes":`...), int64(d.MoreChanges), 10)
	}
	out = appendWords(appendWords(out, `,"run":[`, d.Run), `,"allowed_env":[`, d.AllowedEnv)
	for i := range card.Lists {
		kind := card.Lists[i].Kind
		if allowed := *d.definitions(kind); len(allowed) > 0 || kind == card.KindTool {
			out = allowed.appendJSON(append(append(append(out, `,"allowed_`...), kind...), `s":`...))
		}
	}
	if len(d.AllowedInstructions) > 0 {
		if out, err = appendList(append(out, `,"allowed_instructions":`...), d.AllowedInstructions); err != nil {
			return nil, err
		}
	}
	if len(d.VaryingTools) > 0 {
		out = d.VaryingTools.appendJSON(append(out, `,"varying_tools":`...))
	}
	out = appendWords(appendWords(out, `,"allowed_scopes":[`, d.AllowedScopes), `,"allowed_issuers":[`, d.AllowedIssuers)
	out = appendWords(appendWords(out, `,"allowed_redirects":[`, d.AllowedRedirects), `,"allowed_app_access":[`, d.AllowedAppAccess)
	if d.AllowedResources {
		out = append(out, `,"allowed_resources":true`...)
	}
	return append(out, '}'), nil
}

func appendList[T any](out []byte, items []T) ([]byte, error) {
	if len(items) == 0 {
		return append(out, "[]"...), nil
	}
	text, err := json.Marshal(items, jsontext.AllowInvalidUTF8(true))
	return append(out, text...), err
}

// appendWords appends a member that is a list of strings, unless that is empty.
func appendWords(out []byte, opening string, words []string) []byte {
	for _, word := range words {
		out, opening = jsonout.String(out, opening, word), ","
	}
	if len(words) > 0 {
		out = append(out, ']')
	}
	return out
}
