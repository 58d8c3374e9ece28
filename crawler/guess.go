package crawler

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
)

// guessedPaths are where a site without a card may have its endpoint.
var guessedPaths = []string{"", "/mcp", "/sse"}

// guessEndpoint looks for the endpoint of a site that lists none. Once found it
// stays the site's endpoint, whatever begins to answer at another path.
func (c *crawl) guessEndpoint(ctx context.Context) {
	paths := guessedPaths
	if i := slices.IndexFunc(paths, func(path string) bool { return c.recall(c.Origin.Site() + path + ObservedSuffix).present() }); i >= 0 {
		paths = paths[i : i+1]
	}
	for _, path := range paths {
		address := card.Address{Scheme: c.Origin.Scheme, Host: c.Origin.Host, Port: c.Origin.Port, Path: path}
		if c.tryEndpoint(ctx, address, address.String()) {
			return
		}
	}
}

// tryEndpoint reports whether a URL that no card lists is an MCP endpoint, or was
// when it last answered.
func (c *crawl) tryEndpoint(ctx context.Context, address card.Address, url string) bool {
	doc := observation(endpoint{Address: address, url: url})
	last := c.recall(doc.URL)
	if c.isFresh(last) {
		c.remember(doc.URL, last)
		return false
	}
	var err error
	c.round(ctx, []*document{doc}, func(ctx context.Context, doc *document) { err = c.probe(ctx, doc, !last.present()) })
	if err != nil {
		// Whoever pasted a path expects a server there, unless it turned out to be a card.
		if c.isPasted(doc.endpoint) && !c.recall(url).present() {
			c.notAnEndpoint = err
		} else if !isOutage(err) {
			c.remember(doc.URL, c.absence(last))
		}
	}
	return doc.Body != nil && c.claim(doc)
}

// isPasted reports whether the origin has a path, and this is it.
func (c *crawl) isPasted(e endpoint) bool { return e.Path != "" && e.Address == c.Origin.Address }

var errNotMCP = errors.New("it asks for sign-in, but not as an MCP server would")

// isConvincing reports whether a sign-in challenge is enough to take an unlisted
// URL for an MCP endpoint. Any site can be behind a password.
func (c *crawl) isConvincing(e endpoint, challenge *card.Challenge) bool {
	if c.isPasted(e) {
		return true
	}
	// A site that guards every path may say in its challenge which is the endpoint.
	_, named, _ := strings.Cut(strings.TrimRight(challenge.ResourceMetadata, "/"), resourceMetadataPath+"/")
	if named != "" && (e.Path == "" || !strings.HasSuffix("/"+named, e.Path)) {
		return false
	}
	return challenge.Scheme == "bearer" || challenge.Scheme == "" && e.Path == ""
}
