package crawler

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
)

// listings returns what all the documents so far say about servers.
func (c *crawl) listings() []card.Listing {
	var all []card.Listing
	for _, doc := range c.order {
		for _, listing := range doc.Listings {
			switch {
			case doc.role == roleBeside:
				listing = listing.Among().At(doc.endpoint.Address)
			case doc.cataloged:
				listing = listing.Among()
			}
			all = append(all, listing)
		}
	}
	return all
}

// endpoint is a listed address that can be asked as it stands.
type endpoint struct {
	card.Address
	url, transport string
}

// endpoints returns the HTTP endpoints of the servers so far, each once.
func (c *crawl) endpoints() []endpoint {
	var all []endpoint
	seen := map[card.Address]bool{}
	for _, server := range c.merged() {
		for _, listed := range server.Endpoints() {
			address, concrete := listed.Pattern().Address()
			if concrete && !seen[address] && strings.HasPrefix(address.Scheme, "http") {
				seen[address] = true
				all = append(all, endpoint{address, listed.URL, listed.Transport})
			}
		}
	}
	return all
}

// merged joins the listings into servers. An origin that is itself an endpoint
// stands for that one server, whatever else its site lists.
func (c *crawl) merged() []card.Surface {
	servers := card.Merge(c.listings())
	if c.Origin.Path != "" {
		for i, server := range servers {
			if len(server.Facts.About(card.KindEndpoint, c.Origin.String())) > 0 {
				return servers[i : i+1]
			}
		}
	}
	if len(servers) > card.MaxServers {
		c.truncate(c.Origin.URL, "the origin lists more than %d servers, and the rest are left out", card.MaxServers)
		return c.withinLimit(servers)
	}
	return servers
}

// servers returns the crawl's result, with each server's age and confirmed endpoints.
func (c *crawl) servers(ctx context.Context) []Found {
	merged := c.merged()
	delegations := c.delegations(ctx, merged)
	servers := make([]Found, len(merged))
	for i, found := range merged {
		server := Found{Surface: found, SeenAt: c.Now}
		for doc := range c.sources(found) {
			server.SeenAt = earlier(server.SeenAt, doc.seenAt)
		}
		for _, listed := range found.Endpoints() {
			pattern := listed.Pattern()
			if seenAt, delegated := delegations[pattern.String()]; delegated {
				server.SeenAt = earlier(server.SeenAt, seenAt)
			} else if !pattern.Within(c.Origin.Address) {
				continue
			}
			server.Confirmed = append(server.Confirmed, pattern.String())
		}
		server.Confirmed = slices.Compact(server.Confirmed)
		servers[i] = server
	}
	return servers
}

// sources yields the documents behind a server, and those that led to them.
func (c *crawl) sources(server card.Surface) iter.Seq[*document] {
	return func(yield func(*document) bool) {
		for _, url := range server.Documents {
			for doc := c.documents[url]; doc != nil; doc = doc.via {
				if !yield(doc) {
					return
				}
			}
		}
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
