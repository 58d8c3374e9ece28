package crawler

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
)

// wellKnownPaths are where sites put cards, in the order in which their labels count.
var wellKnownPaths = []string{
	"/.well-known/mcp/server-card.json",
	"/.well-known/mcp.json",
	"/.well-known/mcp-server-card.json",
	"/.well-known/ai-catalog.json",
}

// role says why a document was asked for.
type role int

const (
	roleWellKnown role = iota // at a well-known path of the origin
	rolePasted                // the origin itself, in case it is a card at an unusual URL
	roleNamed                 // the origin itself, or the target of a pointer
	roleBeside                // at <endpoint>/server-card
	roleMetadata              // OAuth protected-resource metadata
	roleObserved              // our record of what an endpoint answered
	roleElsewhere             // at a well-known path of an endpoint's own site
)

// document is a document that the crawl wants, and then what came of it.
type document struct {
	card.Document
	card.Reading
	role    role
	pointer card.Pointer
	// cataloged means that the document is one of several that another points to.
	cataloged bool
	// endpoint is the one that a roleBeside or roleObserved document is about.
	endpoint card.Address
	// location is where the body came from, after redirects.
	location string
	seenAt   time.Time
	// failed means that the body, if any, is the last good one and not the current.
	failed bool
}

// isRoot reports whether the crawl began with the document.
func (d *document) isRoot(origin Origin) bool { return d.role == roleWellKnown || d.URL == origin.URL }

func wanted(url string, r role) *document {
	return &document{Document: card.Document{URL: url}, role: r}
}

// discover gathers everything that the origin says about its servers.
func (c *crawl) discover(ctx context.Context) {
	c.readCards(ctx)
	if c.Origin.Path != "" && !card.LooksLikeCard(c.Origin.Path) && !c.lists(c.Origin.Address) && !c.tryEndpoint(ctx, c.Origin.URL) {
		c.follow(ctx, []*document{wanted(c.Origin.URL, rolePasted)})
	}
	if len(c.listings()) == 0 && len(c.Memory.Bodies) > 0 {
		c.recallCards(ctx)
	}
	if c.Origin.Path == "" && !slices.ContainsFunc(c.listings(), isRemote) {
		for _, path := range guessedPaths {
			if c.tryEndpoint(ctx, c.Origin.Site()+path) {
				break
			}
		}
	}
	c.readBesideEndpoints(ctx)
	c.probeEndpoints(ctx)
	c.readResourceMetadata(ctx)
}

func isRemote(listing card.Listing) bool { return len(listing.Facts.Of(card.KindEndpoint)) > 0 }

// lists reports whether a document so far has the address as an endpoint.
func (c *crawl) lists(address card.Address) bool {
	return slices.ContainsFunc(c.listings(), func(l card.Listing) bool { return len(l.Facts.About(card.KindEndpoint, address.String())) > 0 })
}

func (c *crawl) readCards(ctx context.Context) {
	var round []*document
	if card.LooksLikeCard(c.Origin.Path) {
		round = append(round, wanted(c.Origin.URL, roleNamed))
	} else {
		for _, path := range wellKnownPaths {
			round = append(round, wanted(c.Origin.Site()+path, roleWellKnown))
		}
	}
	c.follow(ctx, round)
}

// recallCards goes on with the cards of the last crawl when all have vanished.
// That is a bad deployment more often than a farewell, so their facts age
// instead of disappearing.
func (c *crawl) recallCards(ctx context.Context) {
	past := newCrawl(c.Crawler, c.Job)
	past.recalling = true
	past.readCards(ctx)
	past.follow(ctx, []*document{wanted(c.Origin.URL, rolePasted)})
	if len(past.listings()) == 0 {
		return
	}
	maps.Copy(past.next.Paused, c.next.Paused)
	c.documents, c.order, c.next, c.failed = past.documents, past.order, past.next, true
	c.problem(ProblemCardGone, c.Origin.URL, "the origin no longer serves a card, so its last known facts stand, and age")
}

// follow reads documents and, round by round, those that they point to.
func (c *crawl) follow(ctx context.Context, round []*document) {
	for depth := 0; len(round) > 0; depth++ {
		if depth > card.MaxCatalogDepth+1 {
			c.problem(ProblemCrawlLimit, round[0].URL, "the document is more than %d pointers away, so it is not read", card.MaxCatalogDepth+1)
			return
		}
		round = slices.DeleteFunc(round, func(doc *document) bool { return !c.claim(doc) })
		// Bundles come last: a document of this round may say where another's is.
		inParallel(round, func(doc *document) { c.read(ctx, doc) })
		var next []*document
		for _, doc := range round {
			for _, pointer := range doc.Pointers {
				if target := c.target(doc, pointer); target != nil {
					next = append(next, target)
				}
			}
		}
		inParallel(round, func(doc *document) { c.verify(ctx, doc) })
		round = next
	}
}

// target returns the document that a pointer leads to, unless the crawl has it.
func (c *crawl) target(from *document, pointer card.Pointer) *document {
	url, err := documentURL(pointer.URL)
	if err != nil {
		c.problem(card.ProblemBadCatalog, from.URL, "the pointer %s is unusable: %v", card.Quote(pointer.URL), err)
		return nil
	}
	if known := c.documents[url]; known != nil {
		if known.pointer.Bundle == "" {
			known.pointer = pointer
		}
		return nil
	}
	doc := wanted(url, roleNamed)
	doc.pointer = pointer
	doc.cataloged = from.cataloged || len(from.Pointers) > 1 && len(from.Listings) != 1
	return doc
}

// claim adds a document to the crawl, unless its URL is already there.
func (c *crawl) claim(doc *document) bool {
	if c.documents[doc.URL] != nil || len(c.order) >= maxRequests {
		return false
	}
	c.documents[doc.URL] = doc
	c.order = append(c.order, doc)
	return true
}

func (c *crawl) read(ctx context.Context, doc *document) {
	c.load(ctx, doc, false)
	for _, problem := range doc.Problems {
		c.addProblem(problem)
	}
}

// load fetches and reads a document. With noCache it is fetching it again.
func (c *crawl) load(ctx context.Context, doc *document, noCache bool) {
	var checked bool
	var reading card.Reading
	got := c.get(ctx, request{
		url: doc.URL, maxBytes: card.MaxDocumentBytes, urgent: noCache, noCache: noCache,
		guessed: doc.role != roleNamed, quiet: doc.role != roleNamed && doc.role != roleWellKnown,
		check: func(location string, body []byte) (err error) {
			reading, err = card.Read(doc.URL, location, body)
			checked = err == nil
			return err
		},
	})
	if noCache && (got.failed || !got.present()) {
		// The first answer of this crawl is newer than anything remembered.
		c.remember(doc.URL, answer{Entry: Entry{Hash: hashOf(doc.Body), Location: doc.location, SeenAt: doc.seenAt}, body: doc.Body})
		return
	}
	if doc.failed = got.failed; !got.present() {
		return
	}
	if !checked || got.failed {
		var err error
		if reading, err = card.Read(doc.URL, got.Location, got.body); err != nil {
			c.addProblem(problemOf(doc.URL, err))
			return
		}
	}
	doc.Reading, doc.Body, doc.location, doc.seenAt = reading, got.body, got.Location, got.SeenAt
	if doc.Resource != nil && doc.role != roleMetadata {
		doc.Listings = []card.Listing{doc.Resource.Alone()}
	}
}

// readBesideEndpoints asks each endpoint for the card that it may serve itself.
func (c *crawl) readBesideEndpoints(ctx context.Context) {
	var round []*document
	for _, endpoint := range c.endpoints() {
		if endpoint.transport != card.TransportSSE {
			doc := wanted(endpoint.Site()+endpoint.Path+"/server-card", roleBeside)
			doc.endpoint = endpoint.Address
			round = append(round, doc)
		}
	}
	c.follow(ctx, round)
}
