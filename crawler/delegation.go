package crawler

import (
	"context"
	"time"

	"github.com/carded-mcp/carded/card"
)

// foreignClaim is a card of the origin that lists an endpoint on another site.
type foreignClaim struct {
	endpoint card.Address
	cardURL  string
}

// delegations finds the endpoints on other sites that the origin may speak for
// all the same, because their own site points to the card that lists them. It
// gives the time at which each site last said so.
func (c *crawl) delegations(ctx context.Context, servers []card.Surface) map[string]time.Time {
	claims := c.foreignClaims(servers)
	// The documents stay out of the crawl: the servers in them are not the origin's.
	asked := map[string]*document{}
	var round []*document
	for _, claim := range claims {
		for _, path := range wellKnownPaths {
			url := claim.endpoint.Site() + path
			if doc := c.documents[url]; doc != nil {
				asked[url] = doc
			} else if asked[url] == nil {
				asked[url] = wanted(url, roleElsewhere)
				round = append(round, asked[url])
			}
			if asked[url].role == roleElsewhere && c.isApproved(claim.endpoint) {
				asked[url].endpoint.Address = claim.endpoint
			}
		}
	}
	c.round(ctx, round, c.load)

	type link struct{ site, cardURL string }
	linkedAt := map[link]time.Time{}
	for url, doc := range asked {
		site := siteOf(url)
		for _, target := range doc.targets() {
			if l := (link{site, target}); doc.seenAt.After(linkedAt[l]) {
				linkedAt[l] = doc.seenAt
			}
		}
	}
	delegations := map[string]time.Time{}
	for _, claim := range claims {
		if at := linkedAt[link{claim.endpoint.Site(), claim.cardURL}]; at.After(delegations[claim.endpoint.String()]) {
			delegations[claim.endpoint.String()] = at
		}
	}
	return delegations
}

// foreignClaims counts only the cards that the origin hosts: anyone can point to
// a card that belongs to someone else.
func (c *crawl) foreignClaims(servers []card.Surface) []foreignClaim {
	var claims []foreignClaim
	done := map[string]bool{}
	for _, server := range servers {
		for _, url := range server.Documents {
			doc := c.documents[url]
			if done[url] || doc.role == roleObserved || !c.hosts(doc) {
				continue
			}
			done[url] = true
			for _, listing := range doc.Listings {
				for _, listed := range listing.Endpoints() {
					if address, concrete := listed.Pattern().Address(); concrete && !c.Origin.SpeaksFor(address) {
						claims = append(claims, foreignClaim{address, url})
					}
				}
			}
		}
	}
	return claims
}

// targets returns the URLs that the document redirects or points to.
func (d *document) targets() []string {
	var urls []string
	for _, pointer := range append([]card.Pointer{{URL: d.location}}, d.Pointers...) {
		if url, err := card.DocumentURL(pointer.URL); err == nil {
			urls = append(urls, url)
		}
	}
	return urls
}
