package lint

import (
	"mime"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/author"
)

// maxCacheAge is how long caches may go on serving a card that was withdrawn.
const maxCacheAge = 24 * time.Hour

var maxAge = regexp.MustCompile(`(?i)\b(?:max-age|s-maxage)="?(\d+)`)

// checkServing looks at how a document is served. OAuth metadata has rules of
// its own, which are not ours to check.
func (c *checker) checkServing(doc document) {
	header := c.Headers[doc.url]
	if header == nil || len(doc.Listings)+len(doc.Pointers) == 0 {
		return
	}
	c.checkCORS(doc.url, header)
	c.checkCaching(doc.url, header)

	got, _, _ := mime.ParseMediaType(header.Get("Content-Type")) // a malformed type is no type
	want := "application/json"
	switch {
	case doc.isCard():
		want = author.CardMediaType
	case doc.isCatalog():
		want = author.CatalogMediaType
	case strings.HasSuffix(got, "+json"):
		want = got
	}
	if got != want {
		c.report(codeMediaType, doc.url, "", "the Content-Type is %s, and should be %s", card.Quote(got), want)
	}
}

// checkHTTPS matters for files. On the web, the crawl refuses such a URL itself.
func (c *checker) checkHTTPS(doc document) {
	if c.isInsecure(doc.url) {
		c.report(codeInsecureURL, doc.url, "", "the document is served or pointed to over plain HTTP, which crawlers refuse")
	}
}

// isInsecure lets plain HTTP pass only for a site that is tried out on one machine.
func (c *checker) isInsecure(url string) bool {
	trial := author.IsLocal(url) && (c.Site.Host == "" || author.IsLocal(c.Site.Site()))
	return !trial && (strings.HasPrefix(url, "http://") || strings.HasPrefix(url, "ws://"))
}

func (c *checker) checkCORS(url string, header http.Header) {
	switch allowed := strings.Join(header.Values("Access-Control-Allow-Origin"), ", "); {
	case allowed == "*":
	case allowed != "":
		c.report(codeCORS, url, "", "Access-Control-Allow-Origin is %s, so most hosts that run in a browser cannot read the document", card.Quote(allowed))
	case strings.Contains(strings.ToLower(strings.Join(header.Values("Vary"), ",")), "origin"):
		c.report(codeCORSUnchecked, url, "", "the site may send Access-Control-Allow-Origin to browsers, but did not send it to us")
	default:
		c.report(codeCORS, url, "", "there is no Access-Control-Allow-Origin, so hosts that run in a browser cannot read the document")
	}
}

func (c *checker) checkCaching(url string, header http.Header) {
	if header.Get("ETag") == "" {
		c.report(codeNoETag, url, "", "there is no ETag, so each check for changes may download the whole document")
	}
	control := strings.Join(header.Values("Cache-Control"), ",")
	if control == "" {
		c.report(codeCacheControl, url, "", "there is no Cache-Control, so each cache guesses how long to keep the document")
	}
	for _, groups := range maxAge.FindAllStringSubmatch(control, -1) {
		if seconds, _ := strconv.ParseFloat(groups[1], 64); seconds > maxCacheAge.Seconds() {
			c.report(codeCacheControl, url, "", "caches may keep the document for more than a day, so a change reaches hosts late")
		}
	}
}
