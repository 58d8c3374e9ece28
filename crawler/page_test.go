package crawler_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/test/testkit/site"
)

const catalogLink = `<link rel="ai-catalog" href="/ai/catalog.json">`

// siteWithCatalog has a catalog that no well-known path leads to.
func siteWithCatalog(t *testing.T) *site.Site {
	s := newSite(t)
	s.Put("/ai/catalog.json", catalogOf(entry("card.json")))
	s.Put("/ai/card.json", localCard("acme", "read"))
	return s
}

func TestLinksToACatalog(t *testing.T) {
	t.Parallel()
	page := func(markup string) http.Handler { return respond(http.StatusOK, markup) }
	header := func(status int, link string) http.Handler { return respond(status, "", "Link", link) }
	elsewhere := siteWithCatalog(t)
	elsewhere.Handle("/", page(catalogLink))
	for name, test := range map[string]struct {
		home  http.Handler
		found bool
	}{
		"in the head":          {page(`<!doctype html><html><head><title>a<b</title>` + catalogLink), true},
		"as people write it":   {page("\ufeff\r\n<HEAD><LINK HREF=' ai/catalog.json ' REL='alternate AI-Catalog'/>"), true},
		"with a base":          {page(`<base href="/ai/"><link rel=ai-catalog href=catalog.json>`), true},
		"on an endless page":   {page(catalogLink + strings.Repeat(" ", 20<<20)), true},
		"in the header":        {header(http.StatusOK, `</ai/catalog.json>; rel="ai-catalog"`), true},
		"among other links":    {header(http.StatusOK, `</a,b>; title="x, <y>; rel=ai-catalog"; rel=next, <ai/catalog.json>;REL=ai-catalog`), true},
		"on a refusal":         {header(http.StatusForbidden, `</ai/catalog.json>; rel="preload ai-catalog"`), true},
		"in another parameter": {header(http.StatusOK, `</ai/catalog.json>; title="; rel=ai-catalog"; rel=next`), false},
		"of another relation":  {page(`<link rel="not-ai-catalog" href="/ai/catalog.json">`), false},
		"in the body":          {page(`<head></head><body>` + catalogLink), false},
		"in a comment":         {page(`<head><!--` + catalogLink + `-->`), false},
		"in a script":          {page(`<script>"` + catalogLink + `"</script>`), false},
		"on another's page":    {redirect(elsewhere.URL + "/"), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := siteWithCatalog(t)
			s.Handle("/", test.home)
			w := newWatch(t, s.URL)
			w.Live = nil
			check(t, "found", slices.Equal(w.crawl().names(), []string{"acme"}), test.found)
		})
	}
}

func TestAPastedPageMayLinkToACatalog(t *testing.T) {
	t.Parallel()
	s := siteWithCatalog(t)
	s.Put("/tenant", []byte(catalogLink))
	checkList(t, "servers", newWatch(t, s.URL+"/tenant").crawl().names(), "acme")
}

func TestALinkedCatalogSpeaksForNoMore(t *testing.T) {
	t.Parallel()
	s, other := newSite(t), newSite(t)
	s.Put("/", []byte(`<link rel="ai-catalog" href="`+other.URL+`/catalog.json">`))
	other.Put("/catalog.json", catalogOf(entry(cardPath)))
	other.Put(cardPath, cardOf("other", other.URL+"/mcp"))
	checkList(t, "confirmed", newWatch(t, s.URL).crawl().only().Confirmed)
}

func TestAPageCostsARecrawlLittle(t *testing.T) {
	t.Parallel()
	s := siteWithCatalog(t)
	s.Put(cardPath, localCard("acme", "write"))
	s.Put("/", []byte("<html>"))
	w := newWatch(t, s.URL)
	w.Live = nil
	tools := func(r result) []string { return keys(r.only(), card.KindTool) }
	w.crawl()
	asked(s)
	w.crawl()
	checkList(t, "without a link", asked(s), "304 "+cardPath)

	s.Put("/", []byte(catalogLink))
	checkList(t, "a day later", tools(w.crawlAfter(24*time.Hour)), "read", "write")
	asked(s)
	checkList(t, "again", tools(w.crawl()), "read", "write")
	checkList(t, "with a link", asked(s), "304 /", "304 "+cardPath, "304 /ai/card.json", "304 /ai/catalog.json")

	s.Put("/", []byte("<html>"))
	checkList(t, "once the link is gone", tools(w.crawl()), "write")
}

func TestAFailingPageAgesOnlyWhatItLedTo(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		markup  string
		failure http.Handler
		needed  bool
	}{
		"no link":             {"<html>", respond(http.StatusServiceUnavailable, "", "Retry-After", "86400"), false},
		"a well-known target": {`<link rel="ai-catalog" href="` + catalogPath + `">`, broken, false},
		"the only way":        {catalogLink, broken, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := siteWithCatalog(t)
			s.Put("/", []byte(test.markup))
			if !test.needed {
				s.Put(catalogPath, catalogOf(entry("/ai/card.json")))
			}
			w := newWatch(t, s.URL)
			w.Live = nil
			before := w.crawl().only()
			s.Handle("/", test.failure)
			got := w.crawlAfter(25 * time.Hour)
			check(t, "failed, partial", [2]bool{got.Failed, got.Partial}, [2]bool{test.needed, test.needed})
			if test.needed {
				checkKept(t, got.only(), before)
				checkList(t, "problems", got.codes(), crawler.ProblemHTTPStatus)
			} else {
				checkSeen(t, got.only(), w.Now)
				checkList(t, "problems", got.codes())
			}
		})
	}
}
