package hosts

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

// Entry is what a host connects to: an endpoint, or else a command.
type Entry struct {
	Name     string
	Endpoint card.Endpoint
	Command  launch.Command
	// Env is for a command.
	Env []Variable
}

// Guarded returns the same server as a wrapped entry of a host's, which starts carded as program.
func (s Entry) Guarded(h *Host, program string) Entry {
	if s.Endpoint.URL == "" && len(s.Command) == 0 {
		return s
	}
	return Entry{Name: s.Name, Command: GuardArgv(program), Env: Target{Endpoint: s.Endpoint, Command: s.Command}.Env(h.ID)}
}

// Snippet returns the configuration that a user pastes to add a server. For one
// behind the guard, pass [Entry.Guarded]. A template keeps its {variables} for
// the user to fill in. It fails if the host does not speak the server's transport,
// or could read some of its text as a variable of its own.
func (h *Host) Snippet(s Entry) (string, error) {
	if url, err := literalURL(s.Endpoint.URL); err == nil {
		s.Endpoint.URL = url // as an export spells it, since Codex compares the two
	}
	entry, err := h.entry(s)
	if err != nil {
		return "", err
	}
	text, err := encode(h.Syntax, map[string]map[string]configEntry{h.Roots[0][0]: {trust.PlainName(s.Name): entry}})
	return string(text), err
}

// configEntry is a server in any host's configuration.
type configEntry struct {
	Type    string            `json:"type,omitempty" toml:"type,omitempty"`
	Command string            `json:"command,omitempty" toml:"command,omitempty"`
	Args    []string          `json:"args,omitempty" toml:"args,omitempty"`
	URL     string            `json:"url,omitempty" toml:"url,omitempty"`
	Env     map[string]string `json:"env,omitempty" toml:"env,omitempty,inline"`

	ServerURL string `json:"serverUrl,omitempty" toml:"-"`
	GeminiURL string `json:"httpUrl,omitempty" toml:"-"`
	BobURL    string `json:"httpURL,omitempty" toml:"-"`
}

func (h *Host) entry(s Entry) (configEntry, error) {
	env := map[string]string{}
	for _, variable := range s.Env {
		env[variable.Name] = variable.Value
	}
	switch {
	case !allLiteral(slices.Collect(maps.Values(env))) || !isLiteral(s.Endpoint.URL) || !allLiteral(s.Command):
		return configEntry{}, errNotLiteral
	case s.Endpoint.URL == "" && len(s.Command) == 0:
		return configEntry{}, errors.New("the server has no endpoint or command")
	case s.Endpoint.URL == "":
		return configEntry{Type: h.Transports[stdio].Type, Command: s.Command[0], Args: s.Command[1:], Env: env}, nil
	}
	spelling, spoken := h.Transports[transportOf(s.Endpoint)]
	if !spoken || len(spelling.Fields) == 0 {
		return configEntry{}, fmt.Errorf("%s cannot be configured for %s servers", h.Name, transportOf(s.Endpoint))
	}
	entry := configEntry{Type: spelling.Type}
	fields := map[string]*string{"url": &entry.URL, "serverUrl": &entry.ServerURL, "httpUrl": &entry.GeminiURL, "httpURL": &entry.BobURL}
	for _, name := range spelling.Fields {
		*fields[name] = s.Endpoint.URL
	}
	return entry, nil
}

// encode writes a document with its keys in order.
func encode[Document any](syntax Syntax, document Document) ([]byte, error) {
	if syntax == TOML {
		return toml.Marshal(document)
	}
	text, err := json.Marshal(document, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(text, '\n'), err
}
