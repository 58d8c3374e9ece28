package e2e

import (
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/test/testkit/site"
)

const (
	cardPath     = "/.well-known/mcp.json"
	bundleSuffix = ".sigstore.json"
	// exampleEndpoint is for cards that are only read. Its domain is reserved.
	exampleEndpoint = "https://mcp.acme.example/mcp"
)

// serverCard is the official card, with the scopes and tools that sites add to it.
type serverCard struct {
	Name        string         `json:"name"`
	Version     string         `json:"version"`
	Description string         `json:"description"`
	Remotes     []remote       `json:"remotes"`
	Auth        auth           `json:"authentication"`
	Tools       []tool         `json:"tools"`
	Packages    jsontext.Value `json:"packages,omitzero"`
}

type remote struct {
	Type string `json:"type"`
	URL  string `json:"url"`
}

type auth struct {
	Schemes []string `json:"schemes"`
	Scopes  []string `json:"scopes"`
}

type tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	InputSchema jsontext.Value `json:"inputSchema,omitzero"`
}

// newCard returns a card with one scope and one tool.
func newCard(endpoint string) serverCard {
	return serverCard{
		Name: "example.acme/issues", Version: "1.0.0", Description: "Read the issue tracker.",
		Remotes: []remote{{Type: "streamable-http", URL: endpoint}},
		Auth:    auth{Schemes: []string{"oauth2"}, Scopes: []string{"issues:read"}},
		Tools:   []tool{{Name: "get_issue", Description: "Return one issue.", InputSchema: jsontext.Value(`{"type":"object"}`)}},
	}
}

func (c serverCard) encode(t *testing.T) []byte {
	t.Helper()
	encoded, err := json.Marshal(c)
	noError(t, err)
	return encoded
}

// file writes the card to a file, and returns its path.
func (c serverCard) file(t *testing.T) string {
	t.Helper()
	return tempFile(t, "mcp.json", c.encode(t))
}

// signer is the workflow that signs the card's version.
func (c serverCard) signer() sigstoretest.Identity {
	return sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v"+c.Version)
}

// sign returns the card's bundle.
func (c serverCard) sign(t *testing.T) []byte {
	t.Helper()
	bundle, err := sigstore.Sign(c.encode(t), c.signer(), time.Now())
	noError(t, err)
	return bundle
}

// A publisher is a site with one server. A test edits card and publishes it.
type publisher struct {
	*site.Site
	endpoint string
	card     serverCard
}

// newPublisher starts a site that serves nothing yet.
func newPublisher(t *testing.T) *publisher {
	p := &publisher{Site: site.Start()}
	t.Cleanup(p.Close)
	p.endpoint = p.URL + "/mcp"
	p.card = newCard(p.endpoint)
	return p
}

// publish serves the card, and leaves any earlier bundle in place.
func (p *publisher) publish(t *testing.T) {
	t.Helper()
	p.Put(cardPath, p.card.encode(t))
}

// publishSigned serves the card with its bundle.
func (p *publisher) publishSigned(t *testing.T) {
	t.Helper()
	p.publish(t)
	p.Put(cardPath+bundleSuffix, p.card.sign(t))
}
