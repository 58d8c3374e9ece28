package main

import (
	"bytes"
	"embed"
	"fmt"
	"net/http"
	"time"

	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/test/testkit/site"
)

// cards are named for their server and version. In each, {site} stands for the
// address that the site gets when it starts.
//
//go:embed cards/*.json
var cards embed.FS

const (
	cardPath     = "/.well-known/mcp.json"
	endpointPath = "/mcp"
	metadataPath = "/.well-known/oauth-protected-resource"
)

// A publisher is the site of one MCP server, with the workflow that signs its card.
type publisher struct {
	*site.Site
	sigstore *sigstoretest.Instance
	project  string
}

func newPublisher(sigstore *sigstoretest.Instance, project string) *publisher {
	p := &publisher{Site: site.Start(), sigstore: sigstore, project: project}
	p.Handle(endpointPath, http.HandlerFunc(p.askForSignIn))
	p.Put(metadataPath, fmt.Appendf(nil, `{"resource":%q,"authorization_servers":[%q]}`, p.endpoint(), p.URL))
	return p
}

// askForSignIn is all that a stranger sees of a server behind OAuth.
func (p *publisher) askForSignIn(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer resource_metadata=%q", p.URL+metadataPath))
	w.WriteHeader(http.StatusUnauthorized)
}

// name is the one in the server's cards.
func (p *publisher) name() string { return "example.acme/" + p.project }

func (p *publisher) endpoint() string { return p.URL + endpointPath }

// release signs a version's card, and serves it.
func (p *publisher) release(version string) error {
	card, err := cards.ReadFile("cards/" + p.project + "-" + version + ".json")
	if err != nil {
		return err
	}
	card = bytes.ReplaceAll(card, []byte("{site}"), []byte(p.URL))
	bundle, err := p.sigstore.Sign(card, sigstoretest.GitHubWorkflow("acme/"+p.project, "refs/tags/v"+version), time.Now())
	if err != nil {
		return err
	}
	p.Put(cardPath, card)
	p.Put(cardPath+".sigstore.json", bundle)
	return nil
}
