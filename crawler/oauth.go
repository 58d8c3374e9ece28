package crawler

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
)

const resourceMetadataPath = "/.well-known/oauth-protected-resource"

// metadataSearch is an endpoint, and the places left where its metadata may be.
type metadataSearch struct {
	endpoint card.Address
	places   []*document
}

// readResourceMetadata finds the scopes and authorization servers of each
// endpoint in its RFC 9728 metadata. An endpoint tries its places in turn, and
// stops at the first that is about it.
func (c *crawl) readResourceMetadata(ctx context.Context) {
	var searches []metadataSearch
	for _, e := range c.endpoints() {
		searches = append(searches, metadataSearch{e.Address, append(c.namedMetadata(e),
			wanted(e.Site()+resourceMetadataPath+e.Path, roleMetadata),
			wanted(e.Site()+resourceMetadataPath, roleMetadata),
			wanted(c.Origin.Site()+resourceMetadataPath, roleMetadata),
		)})
	}
	for len(searches) > 0 {
		var round []*document
		for _, search := range searches {
			if c.claim(search.places[0]) {
				round = append(round, search.places[0])
			}
		}
		c.round(ctx, round, c.load)
		c.recallVanished(round)

		var open []metadataSearch
		for _, search := range searches {
			if !c.applyMetadata(search.places[0], search.endpoint) && len(search.places) > 1 {
				open = append(open, metadataSearch{search.endpoint, search.places[1:]})
			}
		}
		searches = open
	}
}

// applyMetadata adds what is at a place to the endpoint's facts, if it is about it.
func (c *crawl) applyMetadata(place *document, endpoint card.Address) bool {
	switch doc := c.documents[place.URL]; {
	case doc.Resource == nil:
	case doc.Resource.Protects(endpoint):
		doc.Listings = append(doc.Listings, doc.Resource.For(endpoint))
		return true
	case place.role == roleNamedMetadata:
		c.problem(ProblemForeignResource, doc.URL, "the metadata is about another resource than %s, so it is ignored", card.Quote(endpoint.Site()+endpoint.Path))
	}
	return false
}

// namedMetadata returns the place that an endpoint's challenge gives, if any.
func (c *crawl) namedMetadata(e endpoint) []*document {
	var observed struct {
		Challenge card.Challenge `json:"challenge"`
	}
	if doc := c.documents[e.String()+ObservedSuffix]; doc != nil && json.Unmarshal(doc.Body, &observed) == nil {
		if url, err := card.DocumentURL(observed.Challenge.ResourceMetadata); err == nil {
			return []*document{wanted(url, roleNamedMetadata)}
		}
	}
	return nil
}
