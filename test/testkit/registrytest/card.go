package registrytest

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/internal/jsonout"
)

// Card describes a server, for a test to publish.
type Card struct {
	Name, Version, Description string
	// Endpoints are URLs or templates, all of streamable HTTP.
	Endpoints []string
	// Packages are package URLs.
	Packages []string
	Scopes   []string
	// Tools are names. With none, the card says nothing about tools.
	Tools []string
}

// JSON returns the card as a document. Equal cards give equal bytes.
func (c Card) JSON() []byte {
	type remote struct {
		Type string `json:"type"`
		URL  string `json:"url"`
	}
	type auth struct {
		Type   string   `json:"type"`
		Scopes []string `json:"scopes"`
	}
	type tool struct {
		Name        string         `json:"name"`
		InputSchema jsontext.Value `json:"inputSchema"`
	}
	document := struct {
		Name        string   `json:"name"`
		Version     string   `json:"version"`
		Description string   `json:"description,omitempty"`
		Remotes     []remote `json:"remotes,omitempty"`
		Packages    []string `json:"packages,omitempty"`
		Auth        *auth    `json:"auth,omitempty"`
		Tools       []tool   `json:"tools,omitempty"`
	}{Name: c.Name, Version: c.Version, Description: c.Description, Packages: c.Packages}
	for _, url := range c.Endpoints {
		document.Remotes = append(document.Remotes, remote{"streamable-http", url})
	}
	if len(c.Scopes) > 0 {
		document.Auth = &auth{"oauth2", c.Scopes}
	}
	for _, name := range c.Tools {
		document.Tools = append(document.Tools, tool{name, jsontext.Value(`{"type":"object"}`)})
	}
	text, _ := jsonout.Marshal(document) // strings always encode
	return text
}
