package crawler

import (
	"context"
	"slices"

	"github.com/carded-mcp/carded/card"
)

// wellKnownPaths are where sites put cards, in the order in which their labels count.
var wellKnownPaths = []string{
	"/.well-known/mcp/server-card.json",
	"/.well-known/mcp.json",
	"/.well-known/mcp-server-card.json",
	"/.well-known/ai-catalog.json",
}

const (
	// maxPointerDepth reaches the cards of the most deeply nested catalog.
	maxPointerDepth = card.MaxCatalogDepth + 1
	// maxDocuments ends the following of pointers. No more could be requested.
	maxDocuments = maxRequests
)

// discover gathers everything that the origin says about its servers.
func (c *crawl) discover(ctx context.Context) {
	c.readOrigin(ctx)
	c.recallCards(ctx)
	if c.Origin.Path == "" && !slices.ContainsFunc(c.listings(), isRemote) {
		c.guessEndpoint(ctx)
	}
	c.readBesideEndpoints(ctx)
	c.probeEndpoints(ctx)
	// Only the probes show whether an endpoint that has lost its card still works.
	c.recallCards(ctx)
	c.verifyCards(ctx)
	// A card that was recalled, or fetched again for its bundle, may list more.
	c.probeEndpoints(ctx)
	c.readResourceMetadata(ctx)
	for _, doc := range c.order {
		c.problems = append(c.problems, doc.Problems...)
		c.truncated = c.truncated || doc.Cut
	}
}

// readOrigin reads what was pasted: a card, a site, or a URL that is an endpoint
// or else a card under an unusual name, or a page that links to a catalog.
func (c *crawl) readOrigin(ctx context.Context) {
	if card.LooksLikeCard(c.Origin.Path) {
		c.read(ctx, wanted(c.Origin.URL, roleNamed))
		return
	}
	var docs []*document
	for _, path := range wellKnownPaths {
		docs = append(docs, wanted(c.Origin.Site()+path, roleWellKnown))
	}
	c.read(ctx, docs...)
	lostCard := slices.ContainsFunc(docs, (*document).hasVanished)
	if lostCard {
		c.lookForMovedCard(ctx, docs)
	}
	if c.readPage(ctx, c.Origin.Site()+"/", lostCard).vanished {
		c.lookForMovedCard(ctx, docs)
	}
	if c.Origin.Path != "" && !slices.ContainsFunc(c.listings(), c.listsOrigin) && !c.tryEndpoint(ctx, c.Origin.Address, c.Origin.URL) {
		pasted := wanted(c.Origin.URL, rolePasted)
		c.read(ctx, pasted)
		if pasted.Body == nil {
			c.readPage(ctx, c.Origin.URL, false)
		}
	}
}

func isRemote(l card.Listing) bool { return len(l.Facts.Of(card.KindEndpoint)) > 0 }

func (c *crawl) listsOrigin(l card.Listing) bool {
	return len(l.Facts.About(card.KindEndpoint, c.Origin.String())) > 0
}

// readBesideEndpoints asks each endpoint for the card that it may serve itself.
func (c *crawl) readBesideEndpoints(ctx context.Context) {
	var docs []*document
	for _, e := range c.endpoints() {
		if e.transport != card.TransportSSE {
			doc := wanted(e.Site()+e.Path+"/server-card", roleBeside)
			doc.endpoint = e
			docs = append(docs, doc)
		}
	}
	c.read(ctx, docs...)
}

// read loads the documents that are new to the crawl, and all that they lead to.
func (c *crawl) read(ctx context.Context, docs ...*document) {
	docs = slices.DeleteFunc(docs, func(doc *document) bool { return !c.claim(doc) })
	c.round(ctx, docs, c.load)
	c.follow(ctx, docs)
}

// recallCards goes on with the cards that have vanished from a site in trouble.
func (c *crawl) recallCards(ctx context.Context) {
	for docs := c.recallVanished(c.order); len(docs) > 0; docs = c.recallVanished(c.order) {
		c.follow(ctx, docs)
	}
}

// follow loads, round by round, what the documents point to.
func (c *crawl) follow(ctx context.Context, docs []*document) {
	for len(docs) > 0 {
		var targets []*document
		for _, doc := range docs {
			c.first.AddCards(doc.Listings)
			for _, pointer := range doc.Pointers {
				if target := c.claimTarget(doc, pointer); target != nil {
					targets = append(targets, target)
				}
			}
		}
		c.round(ctx, targets, c.load)
		docs = targets
	}
}

// claimTarget returns the document that a pointer leads to, if it is to be loaded.
func (c *crawl) claimTarget(from *document, pointer card.Pointer) *document {
	url, err := card.DocumentURL(pointer.URL)
	if err != nil {
		c.problem(card.ProblemBadCatalog, from.URL, "the pointer %s is unusable: %v", card.Quote(pointer.URL), err)
		return nil
	}
	switch known := c.documents[url]; {
	case known != nil:
		// One card of a catalog must not choose the bundle of another site's.
		if known.pointer.Bundle == "" && (c.hosts(from) || siteOf(from.URL) == siteOf(url)) {
			known.pointer = pointer
		}
	case from.depth() >= maxPointerDepth:
		c.truncate(url, "the document is more than %d pointers away, so it is not read", maxPointerDepth)
	case len(c.order) >= maxDocuments && !c.first.Documents[url]:
		if !c.truncated {
			c.truncate(url, "the origin points to more than %d documents, and the rest are not read", maxDocuments)
		}
	default:
		doc := wanted(url, roleNamed)
		doc.via, doc.pointer = from, pointer
		doc.cataloged = from.cataloged || len(from.Pointers) > 1 && len(from.Listings) != 1
		c.claim(doc)
		return doc
	}
	return nil
}

// depth counts the pointers that led to the document.
func (d *document) depth() int {
	if d.via == nil || d.via.role == rolePage {
		return 0
	}
	return d.via.depth() + 1
}

// hosts reports whether the document's URL is one that the origin speaks for.
func (c *crawl) hosts(doc *document) bool {
	address, err := card.ParseAddress(doc.URL)
	return err == nil && c.Origin.SpeaksFor(address)
}
