//nolint:staticcheck // it does not know the embed option of this JSON package
package author

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// What the formats prescribe.
const (
	CardSchema       = "https://static.modelcontextprotocol.io/schemas/v1/server-card.schema.json"
	CardMediaType    = "application/mcp-server-card+json"
	CatalogMediaType = "application/ai-catalog+json"
)

// In each of these types, Rest carries the publisher's own members through a rerun.

type serverCard struct {
	Schema      string         `json:"$schema"`
	Name        string         `json:"name"`
	Version     string         `json:"version"`
	Title       string         `json:"title,omitempty"`
	Description string         `json:"description"`
	Remotes     []remote       `json:"remotes,omitempty"`
	Meta        cardMeta       `json:"_meta"`
	Rest        jsontext.Value `json:",embed"`
}

type remote struct {
	Type             string         `json:"type"`
	URL              string         `json:"url"`
	ProtocolVersions []string       `json:"supportedProtocolVersions,omitempty"`
	Rest             jsontext.Value `json:",embed"`
}

type cardMeta struct {
	Surface jsontext.Value `json:"io.github.carded-mcp/surface"`
	Rest    jsontext.Value `json:",embed"`
}

// pointer is mcp.json. It cannot be signed along with the card, so it states
// nothing that the card does not.
type pointer struct {
	Name            string         `json:"name"`
	Version         string         `json:"version"`
	Endpoint        string         `json:"endpoint,omitempty"`
	Transport       string         `json:"transport,omitempty"`
	ProtocolVersion string         `json:"protocolVersion,omitempty"`
	Auth            auth           `json:"auth,omitzero"`
	ServerCard      string         `json:"serverCard"`
	Generator       string         `json:"generator"`
	Rest            jsontext.Value `json:",embed"`
}

// generator marks an mcp.json as ours to rewrite.
const generator = "carded init"

type catalog struct {
	SpecVersion string           `json:"specVersion"`
	Host        jsontext.Value   `json:"host,omitzero"`
	Entries     []jsontext.Value `json:"entries"`
	Rest        jsontext.Value   `json:",embed"`
}

type catalogEntry struct {
	Identifier  string         `json:"identifier"`
	DisplayName string         `json:"displayName"`
	Type        string         `json:"type"`
	URL         string         `json:"url"`
	Rest        jsontext.Value `json:",embed"`
}

// encode returns the text of a file.
func encode[T any](v T) ([]byte, error) {
	text, err := json.Marshal(v, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(text, '\n'), err
}
