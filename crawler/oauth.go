package crawler

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
)

const resourceMetadataPath = "/.well-known/oauth-protected-resource"

// readResourceMetadata finds the scopes and authorization servers of each
// endpoint in its RFC 9728 metadata.
func (c *crawl) readResourceMetadata(ctx context.Context) {
	// Each endpoint tries its places in turn, and stops at the first that is about it.
	type search struct {
		endpoint card.Address
		places   []string
	}
	var searches []search
	for _, endpoint := range c.endpoints() {
		searches = append(searches, search{endpoint.Address, append(c.namedMetadata(endpoint.Address),
			endpoint.Site()+resourceMetadataPath+endpoint.Path,
			endpoint.Site()+resourceMetadataPath,
			c.Origin.Site()+resourceMetadataPath,
		)})
	}
	for len(searches) > 0 {
		var round []*document
		for _, s := range searches {
			if doc := wanted(s.places[0], roleMetadata); c.claim(doc) {
				round = append(round, doc)
			}
		}
		inParallel(round, func(doc *document) {
			c.load(ctx, doc, false)
			doc.Listings, doc.Pointers = nil, nil // only metadata counts at these paths
		})
		var open []search
		for _, s := range searches {
			if doc := c.documents[s.places[0]]; doc != nil && doc.Resource != nil && doc.Resource.Protects(s.endpoint) {
				doc.Listings = append(doc.Listings, doc.Resource.For(s.endpoint))
			} else if len(s.places) > 1 {
				open = append(open, search{s.endpoint, s.places[1:]})
			}
		}
		searches = open
	}
}

// namedMetadata returns the URL that an endpoint's challenge gives, if any.
func (c *crawl) namedMetadata(endpoint card.Address) []string {
	var observed struct {
		Challenge card.Challenge `json:"challenge"`
	}
	if doc := c.documents[endpoint.String()+observedSuffix]; doc != nil && json.Unmarshal(doc.Body, &observed) == nil {
		if url, err := documentURL(observed.Challenge.ResourceMetadata); err == nil {
			return []string{url}
		}
	}
	return nil
}
