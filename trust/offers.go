package trust

import (
	"encoding/json" //nolint:depguard // hosts fill a HostReport with json.RawMessage
	"slices"

	"github.com/carded-mcp/carded/card"
)

// These are the two wire types that have a member for each kind of fact that a model
// reads. Other code reaches those members by kind, through the two methods here.

// Allowed is what a model may be shown of a server.
type Allowed struct {
	AllowedTools     Definitions `json:"allowed_tools" doc:"By name, the fingerprints of the approved tools: on allow, and on a review that only tools caused."`
	AllowedPrompts   Definitions `json:"allowed_prompts,omitempty"`
	AllowedTemplates Definitions `json:"allowed_templates,omitempty"`
	// AllowedInstructions are fingerprints, since instructions have no name.
	AllowedInstructions []card.Fingerprint `json:"allowed_instructions,omitempty"`
}

// AllowsNothing reports whether a model may be shown nothing at all.
func (a *Allowed) AllowsNothing() bool {
	return len(a.AllowedInstructions) == 0 && !slices.ContainsFunc(card.Lists, func(list card.ListSpec) bool { return len(*a.definitions(list.Kind)) > 0 })
}

// definitions returns the member for one of [card.Lists], and nil for another kind.
func (a *Allowed) definitions(kind card.Kind) *Definitions {
	switch kind {
	case card.KindTool:
		return &a.AllowedTools
	case card.KindPrompt:
		return &a.AllowedPrompts
	case card.KindTemplate:
		return &a.AllowedTemplates
	}
	return nil
}

// HostReport is what a host saw of a server, as the server sent it.
type HostReport struct {
	URL     string `json:"url,omitempty" doc:"Give exactly one of url, package and command."`
	Package string `json:"package,omitempty"`
	// Command is an argv.
	Command []string `json:"command,omitempty"`

	Instructions string            `json:"instructions,omitempty"`
	Tools        []json.RawMessage `json:"tools,omitempty"`
	Prompts      []json.RawMessage `json:"prompts,omitempty"`
	Templates    []json.RawMessage `json:"resource_templates,omitempty"`
}

// List returns the member for one of [card.Lists], and nil for another kind.
func (r *HostReport) List(kind card.Kind) *[]json.RawMessage {
	switch kind {
	case card.KindTool:
		return &r.Tools
	case card.KindPrompt:
		return &r.Prompts
	case card.KindTemplate:
		return &r.Templates
	}
	return nil
}
