package crawler

import (
	"context"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
)

// listings returns what all the documents so far say about servers.
func (c *crawl) listings() []card.Listing {
	var all []card.Listing
	for _, doc := range c.order {
		for _, listing := range doc.Listings {
			switch {
			case doc.role == roleBeside:
				listing = listing.Among().At(doc.endpoint)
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
func (c *crawl) merged() []card.Server {
	servers := card.Merge(c.listings())
	if c.Origin.Path != "" {
		for i, server := range servers {
			if len(server.Facts.About(card.KindEndpoint, c.Origin.Address.String())) > 0 {
				return servers[i : i+1]
			}
		}
	}
	if len(servers) > card.MaxServers {
		c.problem(ProblemCrawlLimit, c.Origin.URL, "the origin lists more than %d servers, and the rest are left out", card.MaxServers)
		return servers[:card.MaxServers]
	}
	return servers
}

// servers returns the crawl's result, with the age and the standing of each server.
func (c *crawl) servers(ctx context.Context) []Server {
	merged := c.merged()
	delegated := c.delegatedEndpoints(ctx)
	servers := make([]Server, len(merged))
	for i, found := range merged {
		server := Server{Server: found, SeenAt: c.Now}
		for _, url := range found.Documents {
			if seenAt := c.documents[url].seenAt; seenAt.Before(server.SeenAt) {
				server.SeenAt = seenAt
			}
		}
		for _, listed := range found.Endpoints() {
			if pattern := listed.Pattern(); pattern.Within(c.Origin.Address) || delegated[pattern.String()] {
				server.Confirmed = append(server.Confirmed, pattern.String())
			}
		}
		server.Confirmed = slices.Compact(server.Confirmed)
		servers[i] = server
	}
	return servers
}
