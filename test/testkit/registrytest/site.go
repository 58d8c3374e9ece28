package registrytest

import (
	"time"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/test/testkit/site"
)

// Where a site serves its card and that card's bundle.
const (
	CardPath   = "/.well-known/mcp.json"
	BundlePath = CardPath + crawler.BundleSuffix
)

// Site is a publisher's origin on loopback.
type Site struct {
	*site.Site
	// Endpoint is the one that [Site.Card] lists. Nothing answers there.
	Endpoint string

	cluster *Cluster
}

// Site starts an empty origin, which lasts as long as the test.
func (c *Cluster) Site() *Site {
	s := site.Start()
	c.t.Cleanup(s.Close)
	return &Site{Site: s, Endpoint: s.URL + "/mcp", cluster: c}
}

// Card returns an ordinary card for the site, with one scope and one tool.
func (s *Site) Card() Card {
	return Card{Name: "com.acme/issues", Version: "1.0.0", Endpoints: []string{s.Endpoint}, Scopes: []string{"issues:read"}, Tools: []string{"search"}}
}

// Serve replaces the site's card, and leaves any bundle as it is.
func (s *Site) Serve(card Card) { s.Put(CardPath, card.JSON()) }

// Sign replaces the site's bundle with one over a card.
func (s *Site) Sign(card Card, signer sigstoretest.Identity, at time.Time) {
	s.cluster.t.Helper()
	bundle, err := s.cluster.Sigstore.Sign(card.JSON(), signer, at)
	check(s.cluster.t, err)
	s.Put(BundlePath, bundle)
}
