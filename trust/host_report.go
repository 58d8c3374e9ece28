package trust

import (
	"encoding/json" //nolint:depguard // hosts fill a HostReport with json.RawMessage
	"fmt"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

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
	Skills       []json.RawMessage `json:"skills,omitempty"`
	Apps         []json.RawMessage `json:"apps,omitempty" doc:"The resources of MCP Apps, each with its uri and _meta."`

	Scopes    []string `json:"scopes,omitempty" doc:"The OAuth scopes that the server asked for."`
	Issuers   []string `json:"issuers,omitempty" doc:"The authorization servers that it named."`
	Resources bool     `json:"resources,omitzero" doc:"Whether it has resources."`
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
	case card.KindSkill:
		return &r.Skills
	}
	return nil
}

// Locator returns what the report is about.
func (r HostReport) Locator() Locator {
	return Locator{Endpoint: r.URL, Package: r.Package, Command: launch.Command(r.Command).String()}
}

var errReportTooLong = fmt.Errorf("it has more than %d tools, scopes and other facts", card.MaxEntries)

// Facts reads what the host saw, with the readers that a probe's answers go through.
func (r HostReport) Facts() (card.Facts, error) {
	facts := card.Instructions(r.Instructions)
	for _, spec := range card.Lists {
		for _, entry := range *r.List(spec.Kind) {
			fact, err := card.ReadEntry(spec.Kind, entry)
			if err != nil {
				return nil, err
			} else if len(facts) > card.MaxEntries {
				return nil, errReportTooLong
			}
			facts = append(facts, fact)
		}
	}
	for _, app := range r.Apps {
		access, err := card.AppAccess(app)
		if err != nil {
			return nil, err
		} else if len(facts)+len(access) > card.MaxEntries {
			return nil, errReportTooLong
		}
		facts = append(facts, access...)
	}
	if len(facts)+len(r.Scopes)+len(r.Issuers) > card.MaxEntries {
		return nil, errReportTooLong
	}
	for kind, keys := range map[card.Kind][]string{card.KindScope: r.Scopes, card.KindAuthorizationServer: r.Issuers} {
		for _, key := range slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == "" }) {
			facts = append(facts, card.NameFact(kind, key))
		}
	}
	if r.Resources {
		facts = append(facts, ResourcesFact())
	}
	return card.Union(facts), nil
}

// ResourcesFact returns the fact that a server has resources.
func ResourcesFact() card.Fact { return card.NameFact(card.KindCapability, resourcesCapability) }
