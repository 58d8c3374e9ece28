package crawler

import (
	"cmp"
	"context"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/heavy"
)

// role says why a document was asked for.
type role int

const (
	roleWellKnown     role = iota // at a well-known path of the origin
	rolePasted                    // the origin itself, in case it is a card at an unusual URL
	roleNamed                     // the origin itself, or the target of a pointer
	roleBeside                    // at <endpoint>/server-card
	roleMetadata                  // at a usual place for OAuth protected-resource metadata
	roleNamedMetadata             // the same, where a challenge says that it is
	roleObserved                  // our record of what an endpoint answered
	roleElsewhere                 // at a well-known path of an endpoint's own site
	rolePage                      // our record of the catalogs that a page links to
)

// isPromised reports whether something said that a document is at the URL.
func (r role) isPromised() bool { return r == roleNamed || r == roleNamedMetadata }

func (r role) isMetadata() bool { return r == roleMetadata || r == roleNamedMetadata }

// document is a document that the crawl wants, and then what came of it.
type document struct {
	card.Document
	card.Reading
	role role
	// via is the document whose pointer first led here, and pointer is the one
	// that says where the bundle is.
	via     *document
	pointer card.Pointer
	// cataloged means that the document is one of several that another points to.
	cataloged bool
	// endpoint is the one for whose sake the document was asked for, if any.
	endpoint endpoint
	// urgent asks for it even if the last answer is fresh.
	urgent bool

	// location is where the body came from, after redirects.
	location string
	seenAt   time.Time
	// failed means that the body, if any, is the last good one and not the current.
	failed bool
	// missing means that it failed because nothing is at the URL.
	missing bool
	// vanished means that it told us something last time and tells us nothing
	// now, and that [crawl.recallVanished] has yet to judge that.
	vanished bool
}

func wanted(url string, r role) *document {
	return &document{Document: card.Document{URL: url}, role: r}
}

// isRoot reports whether the crawl began with the document.
func (d *document) isRoot(origin Origin) bool { return d.role == roleWellKnown || d.URL == origin.URL }

// isSilent reports whether a document says nothing about any MCP server.
func isSilent(r card.Reading) bool {
	return len(r.Listings) == 0 && len(r.Pointers) == 0 && r.Resource == nil
}

// claim adds a document to the crawl, unless its URL is already there.
func (c *crawl) claim(doc *document) bool {
	if c.documents[doc.URL] != nil {
		return false
	}
	c.documents[doc.URL] = doc
	c.order = append(c.order, doc)
	return true
}

// parse reads a body that was served for a document.
func (c *crawl) parse(doc *document, location string, body []byte) (card.Reading, error) {
	defer heavy.Turn(len(body))()
	switch {
	case doc.role == rolePage:
		return linksOf(body), nil
	case doc.role.isMetadata():
		return card.ReadMetadata(doc.URL, body)
	}
	return c.first.Read(doc.URL, location, body)
}

// load fetches and reads a document.
func (c *crawl) load(ctx context.Context, doc *document) {
	last := c.recall(doc.URL)
	var reading *card.Reading
	got := c.get(ctx, request{
		url: doc.URL, maxBytes: card.MaxDocumentBytes, urgent: doc.urgent, anySuccess: doc.role.isMetadata(),
		guessed: !doc.role.isPromised(), quiet: !doc.role.isPromised() && doc.role != roleWellKnown,
		check: func(location string, body []byte) error {
			read, err := c.parse(doc, location, body)
			reading = &read
			if isSilent(read) && !doc.role.isPromised() && !last.present() && !card.IsHTML(body) {
				if err == nil && doc.role.isMetadata() {
					return errAbsent // it is sound, and no metadata
				}
				return cmp.Or(c.checkNotCatchAll(ctx, doc.URL), err)
			}
			return err
		},
	})
	if got.failed || reading == nil {
		c.fill(doc, got)
	} else {
		doc.set(got, *reading)
	}
	if isSilent(doc.Reading) && last.present() && got.Hash != last.Hash {
		before, _ := c.parse(doc, last.Location, last.body) // one that cannot be read said nothing
		doc.vanished = !isSilent(before)
	}
}

// reload fetches a document again, past every cache. If that fails, the first
// answer of this crawl stands.
func (c *crawl) reload(ctx context.Context, doc *document) {
	var reading card.Reading
	got, err := c.ask(ctx, request{
		url: doc.URL, maxBytes: card.MaxDocumentBytes, noCache: true,
		check: func(location string, body []byte) (err error) {
			reading, err = c.parse(doc, location, body)
			return err
		},
	}, answer{})
	if err == nil && !isSilent(reading) {
		doc.set(c.remember(doc.URL, got), reading)
	}
}

// fill gives a document an answer whose body, if any, comes from memory.
func (c *crawl) fill(doc *document, got answer) {
	var reading card.Reading
	if got.present() {
		var err error
		reading, err = c.parse(doc, got.Location, got.body)
		if err != nil {
			c.addProblem(problemOf(doc.URL, err))
			got.failed = true
		}
	}
	doc.set(got, reading)
}

func (d *document) set(got answer, reading card.Reading) {
	if reading.Resource != nil && !d.role.isMetadata() {
		reading.Listings = []card.Listing{reading.Resource.Alone()}
	}
	d.Reading, d.Body, d.location = reading, got.body, got.Location
	d.seenAt, d.failed, d.missing = got.SeenAt, got.failed, got.missing
}
