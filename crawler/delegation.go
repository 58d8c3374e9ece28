package crawler

import (
	"context"
	"slices"

	"github.com/carded-mcp/carded/card"
)

// delegatedEndpoints finds the endpoints on other sites that the origin may
// speak for all the same, because their own site points to the card that lists
// them. Only a card that the origin hosts counts: anyone can point to a card
// that belongs to someone else.
func (c *crawl) delegatedEndpoints(ctx context.Context) map[string]bool {
	type claim struct{ endpoint, site, card string }
	var claims []claim
	var round []*document
	asked := map[string]*document{}
	for _, doc := range c.order {
		if address, err := card.ParseAddress(doc.URL); err != nil || doc.role == roleObserved || !c.Origin.SpeaksFor(address) {
			continue
		}
		for _, listing := range doc.Listings {
			for _, listed := range listing.Endpoints() {
				address, concrete := listed.Pattern().Address()
				if !concrete || c.Origin.SpeaksFor(address) {
					continue
				}
				claims = append(claims, claim{address.String(), address.Site(), doc.URL})
				for _, path := range wellKnownPaths {
					if url := address.Site() + path; asked[url] == nil {
						if asked[url] = c.documents[url]; asked[url] == nil {
							asked[url] = wanted(url, roleElsewhere)
							round = append(round, asked[url])
						}
					}
				}
			}
		}
	}
	inParallel(round, func(doc *document) { c.load(ctx, doc, false) })

	delegated := map[string]bool{}
	for _, claim := range claims {
		for _, path := range wellKnownPaths {
			if asked[claim.site+path].leadsTo(claim.card) {
				delegated[claim.endpoint] = true
			}
		}
	}
	return delegated
}

// leadsTo reports whether the document redirects or points to a card.
func (d *document) leadsTo(cardURL string) bool {
	same := func(url string) bool {
		canonical, err := documentURL(url)
		return err == nil && canonical == cardURL
	}
	return same(d.location) || slices.ContainsFunc(d.Pointers, func(p card.Pointer) bool { return same(p.URL) })
}
