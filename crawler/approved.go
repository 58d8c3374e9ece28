package crawler

import (
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
)

// Approved is a server of the origin that someone relies on. It is fetched, probed and
// kept before all others, so that no amount of filler hides that it has grown or left.
type Approved struct {
	ID string
	// Summary is the server as it was last found.
	card.Summary
	// Documents are the URLs behind its stored version. They stand in for its route
	// where the memory has none.
	Documents []string
}

// route returns the URLs of the documents behind an approved server, and of those that
// led to them. Only a remembered route is sure to be whole.
func (j Job) route(server Approved) (urls []string, remembered bool) {
	if urls, remembered = j.Memory.Routes[server.Digest.String()]; remembered {
		return urls, true
	}
	return server.Documents, false
}

func (j Job) priority() *card.Priority {
	p := &card.Priority{Endpoints: map[string]bool{}, Names: map[string]bool{}, Documents: map[string]bool{}}
	for _, server := range j.Approved {
		p.Names[server.Name] = true
		for _, listed := range server.Endpoints {
			p.Endpoints[listed.Key()] = true
		}
		urls, _ := j.route(server)
		for _, url := range urls {
			p.Documents[url] = true
		}
	}
	return p
}

// comesFirst reports whether a document leads to an approved server, or is about one.
func (c *crawl) comesFirst(doc *document) bool {
	return c.first.Documents[doc.URL] || c.isApproved(doc.endpoint.Address) || slices.ContainsFunc(doc.Listings, c.first.Covers)
}

func (c *crawl) isApproved(endpoint card.Address) bool { return c.first.Endpoints[endpoint.String()] }

// pairApproved returns, for each server, its index among the approved ones or -1.
func (c *crawl) pairApproved(servers []card.Surface) []int {
	if len(c.Approved) == 0 {
		return slices.Repeat([]int{-1}, len(servers))
	}
	before, after := make([]card.Summary, len(c.Approved)), make([]card.Summary, len(servers))
	for i, server := range c.Approved {
		before[i] = server.Summary
	}
	for i, server := range servers {
		after[i] = server.Summary()
	}
	return card.Pair(before, after)
}

// withinLimit keeps the approved servers, and as many others as there is room for.
func (c *crawl) withinLimit(servers []card.Surface) (kept []card.Surface) {
	pairs, room := c.pairApproved(servers), card.MaxServers
	for _, approved := range pairs {
		if approved >= 0 {
			room--
		}
	}
	for i, server := range servers {
		switch {
		case pairs[i] >= 0:
			kept = append(kept, server)
		case room > 0:
			kept, room = append(kept, server), room-1
		}
	}
	return kept
}

// missingApproved returns the approved servers that are not among those found.
func (c *crawl) missingApproved(found []Found) (missing []Approved) {
	servers := make([]card.Surface, len(found))
	for i, server := range found {
		servers[i] = server.Surface
	}
	pairs := c.pairApproved(servers)
	for i, server := range c.Approved {
		if !slices.Contains(pairs, i) {
			missing = append(missing, server)
		}
	}
	return missing
}

// routes returns [Memory.Routes]. A missing approved server keeps its route, by which it
// comes first again if it returns.
func (c *crawl) routes(found []Found, missing []Approved) map[string][]string {
	routes := map[string][]string{}
	for _, server := range missing {
		if urls, remembered := c.route(server); remembered {
			routes[server.Digest.String()] = urls
		}
	}
	for _, server := range found {
		var urls []string
		for doc := range c.sources(server.Surface) {
			urls = append(urls, doc.URL)
		}
		slices.Sort(urls)
		routes[server.Digest().String()] = slices.Compact(urls)
	}
	return routes
}

// departed returns the ids of the missing servers whose routes were read, and lead to
// them no more. It is for an origin past a limit, of which no crawl will read the rest.
func (c *crawl) departed(missing []Approved) (ids []string) {
	if !c.isPastALimit() {
		return nil
	}
	for _, server := range missing {
		urls, whole := c.route(server)
		failed := false
		for _, url := range urls {
			if doc := c.documents[url]; doc != nil {
				whole, failed = whole || doc.isRoot(c.Origin), failed || doc.failed
			}
		}
		if whole && !failed {
			ids = append(ids, server.ID)
		}
	}
	return ids
}

// isPastALimit reports whether a limit on count, size or time kept a listing from us.
func (c *crawl) isPastALimit() bool {
	limits := []string{ProblemCrawlLimit, card.ProblemTooLarge, string(fetch.CodeTimeout)}
	return c.truncated || slices.ContainsFunc(c.problems, func(p card.Problem) bool {
		doc := c.documents[p.URL]
		return doc != nil && doc.role == roleNamed && slices.Contains(limits, p.Code)
	})
}
