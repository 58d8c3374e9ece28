package crawler

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
)

// LinksSuffix turns a page's URL into that of our record of the catalogs that it links
// to. The record has one URL to a line; the page itself is not kept.
const LinksSuffix = "#links"

const (
	// maxPageBytes is how much of a page is searched for links. A head may hold whole style sheets.
	maxPageBytes = 1 << 20
	// pageTimeout keeps a slow page that never had a link from making its origin slow.
	pageTimeout = 5 * time.Second
)

// readPage follows the rel="ai-catalog" links of a page. It comes after the well-known
// paths, so that a server depends on the page only if nothing else leads to it.
func (c *crawl) readPage(ctx context.Context, pageURL string, urgent bool) *document {
	page := wanted(pageURL+LinksSuffix, rolePage)
	page.urgent = urgent
	c.claim(page)
	var failure error
	c.round(ctx, []*document{page}, func(ctx context.Context, page *document) { failure = c.loadPage(ctx, page) })
	c.follow(ctx, []*document{page})

	isNeeded := func(doc *document) bool { return doc.via == page }
	if failure != nil && slices.ContainsFunc(c.order, isNeeded) {
		c.addProblem(problemOf(pageURL, failure))
		c.fill(page, c.remember(page.URL, c.afterFailure(c.recall(page.URL), failure)))
	}
	return page
}

// loadPage gives a page its current links or, with an error, its last ones.
func (c *crawl) loadPage(ctx context.Context, page *document) error {
	last := c.recall(page.URL)
	got := last
	var err error
	if page.urgent || !c.isFresh(last) {
		got, err = c.askPage(ctx, strings.TrimSuffix(page.URL, LinksSuffix), last)
	}
	if err == nil {
		err = c.budget.keep(page.URL, got.body)
	}
	if err != nil {
		got = last
	}
	c.fill(page, c.remember(page.URL, got))
	// Links that only repeat the well-known paths are not missed.
	page.vanished = !got.present() && slices.ContainsFunc(linksOf(last.body).Pointers, func(p card.Pointer) bool { return c.documents[p.URL] == nil })
	return err
}

// askPage returns the record of the links that a page has now.
func (c *crawl) askPage(ctx context.Context, pageURL string, last answer) (answer, error) {
	if !last.present() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, pageTimeout)
		defer cancel()
	}
	// A page is often served apart from the cards, so one that never had a link pauses nothing.
	req := fetch.Request{URL: pageURL, Accept: "text/html", MaxBytes: maxPageBytes, Prefix: true, ETag: last.ETag}
	resp, err := c.send(ctx, req, last.present())
	if err != nil {
		return answer{}, err
	}
	base, err := url.Parse(resp.URL)
	if err != nil {
		return answer{}, err
	}
	links := linksInHeader(base, resp.Header)
	current := answer{Entry: Entry{Location: resp.URL, SeenAt: c.Now, FreshUntil: c.Now.Add(min(resp.MaxAge, maxFreshness))}}
	if len(links) == 0 {
		current.ETag = resp.ETag // it vouches for the page, and not for its headers
	}
	switch {
	case resp.Status == http.StatusNotModified && last.ETag != "":
		if len(links) > 0 || resp.URL != last.Location {
			last.ETag = "" // the 304 does not speak for all the links
			return c.askPage(ctx, pageURL, last)
		}
		current.Hash, current.body = last.Hash, last.body
		return current, nil
	case resp.Status != http.StatusOK && len(links) == 0 && !isAbsence(statusError(resp.Status), last):
		return answer{}, statusError(resp.Status)
	case card.IsHTML(resp.Body):
		links = appendLinksInHead(links, base, resp.Body)
	}
	// A site that redirects to another's page does not list that one's servers.
	if address, err := card.ParseAddress(resp.URL); err != nil || len(links) == 0 || !c.Origin.SpeaksFor(address) {
		return c.absence(last), nil
	}
	current.body = []byte(strings.Join(links, "\n"))
	current.Hash = hashOf(current.body)
	return current, nil
}

// linksOf reads the record of a page's links.
func linksOf(record []byte) (reading card.Reading) {
	for link := range strings.FieldsSeq(string(record)) {
		reading.Pointers = append(reading.Pointers, card.Pointer{URL: link})
	}
	return reading
}
