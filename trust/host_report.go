package trust

import (
	"encoding/json"

	"github.com/carded-mcp/carded/card"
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
}

// Locator returns what the report is about.
func (r HostReport) Locator() Locator {
	return Locator{Endpoint: r.URL, Package: r.Package, Command: card.Command(r.Command).String()}
}

// Facts reads what the host saw, with the readers that a probe's answers go through.
func (r HostReport) Facts() (card.Facts, error) {
	greeting, err := json.Marshal(map[string]string{"instructions": r.Instructions})
	if err != nil {
		return nil, err
	}
	body, err := card.Observation{
		Greeting: greeting, Tools: card.List{Items: r.Tools}, Prompts: card.List{Items: r.Prompts}, Templates: card.List{Items: r.Templates},
	}.Marshal()
	if err != nil {
		return nil, err
	}
	listing, err := card.ReadObservation("", body, card.Reported)
	return listing.Facts, err
}
