package trust

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
)

// Verdict is the answer to a question. Only Allow lets a host connect freely.
type Verdict string

// The verdicts, from the mildest.
const (
	Allow  Verdict = "allow"
	Review Verdict = "review"
	Deny   Verdict = "deny"
)

func (v Verdict) severity() int {
	switch v {
	case Allow:
		return 0
	case Review:
		return 1
	}
	return 2
}

// Decision is a verdict with its reasons.
type Decision struct {
	Verdict Verdict  `json:"decision"`
	Reasons []Reason `json:"reasons"`
	// ServerID and Digest name the server and the version that were judged.
	ServerID string           `json:"server_id,omitempty"`
	Digest   card.Fingerprint `json:"digest,omitzero"`
	// Changes are those since the approval.
	Changes card.Changes `json:"changes"`
	// AllowedTools are the approved tools, on Allow and on a Review that only
	// tools caused. Otherwise there are none.
	AllowedTools Tools `json:"allowed_tools"`
}

// Reason is one cause of a decision. The code is stable.
type Reason struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// The codes of reasons.
const (
	ReasonApproved         = "approved"
	ReasonToolsUnknown     = "tools_unknown"
	ReasonRevoked          = "revoked"
	ReasonUnknown          = "unknown"
	ReasonInvalidSignature = "invalid_signature"
	ReasonNotApproved      = "not_approved"
	ReasonExpanded         = "expanded"
	ReasonStale            = "stale"
	ReasonDelisted         = "delisted"
	ReasonValueNotApproved = "value_not_approved"
	ReasonUnpinned         = "unpinned"
)

// Has reports whether the decision gives a reason with this code.
func (d Decision) Has(code string) bool {
	return slices.ContainsFunc(d.Reasons, func(r Reason) bool { return r.Code == code })
}

// Tools is a set of tool definitions, sorted by name. A name has several
// fingerprints where a card and its server describe the tool differently. In
// JSON it is an object from names to lists of fingerprints.
type Tools []Tool

// Tool identifies one definition of a tool.
type Tool struct {
	Name        string
	Fingerprint card.Fingerprint
}

func toolsOf(facts card.Facts) Tools {
	tools := make(Tools, len(facts))
	for i, fact := range facts {
		tools[i] = Tool{fact.Key, fact.Fingerprint}
	}
	return tools
}

// Contains reports whether the set has this very definition.
func (all Tools) Contains(tool Tool) bool {
	i, _ := slices.BinarySearchFunc(all, tool.Name, func(t Tool, name string) int { return strings.Compare(t.Name, name) })
	for ; i < len(all) && all[i].Name == tool.Name; i++ {
		if all[i] == tool {
			return true
		}
	}
	return false
}

// MarshalJSON implements [json.Marshaler].
func (all Tools) MarshalJSON() ([]byte, error) { return all.appendJSON(nil), nil }

func (all Tools) appendJSON(out []byte) []byte {
	out = append(out, '{')
	for i, tool := range all {
		if i > 0 {
			out = append(out, ',')
		}
		if i == 0 || all[i-1].Name != tool.Name {
			out = append(appendString(out, tool.Name), ':', '[')
		}
		out = append(tool.Fingerprint.Append(append(out, '"')), '"')
		if i == len(all)-1 || all[i+1].Name != tool.Name {
			out = append(out, ']')
		}
	}
	return append(out, '}')
}

func appendString(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // its only error is invalid UTF-8, which it replaces
	return out
}

// UnmarshalJSON implements [json.Unmarshaler].
func (all *Tools) UnmarshalJSON(data []byte) error {
	var byName map[string][]card.Fingerprint
	if err := json.Unmarshal(data, &byName); err != nil {
		return err
	}
	*all = make(Tools, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		for _, fingerprint := range byName[name] {
			*all = append(*all, Tool{name, fingerprint})
		}
	}
	return nil
}
