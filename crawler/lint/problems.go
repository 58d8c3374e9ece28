package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
)

// otherBytes is how the verifier words a sound bundle for another document.
const otherBytes = "made for other bytes"

// checkProblems turns the crawl's own problems into findings.
func (c *checker) checkProblems() {
	for _, problem := range c.Report.Problems {
		url := cmp.Or(problem.URL, c.placeOfNotice(problem))
		switch {
		case problem.Code == card.ProblemSSEOnly: // reported for each endpoint
		case problem.Code == crawler.ProblemInvalidSignature && strings.Contains(problem.Message, otherBytes):
			c.report(CodeStaleBundle, url, "", "the bundle was made for other bytes, so the signature is invalid and registries deny the server")
		default:
			c.report(problem.Code, url, "", "%s", problem.Message)
		}
	}
}

// placeOfNotice finds the card behind a problem that names only its server.
func (c *checker) placeOfNotice(notice card.Problem) string {
	for _, server := range c.Report.Servers {
		if !strings.HasPrefix(notice.Message, card.Quote(server.Name)) {
			continue
		}
		var place string
		for _, doc := range c.documents {
			if len(doc.Listings) > 0 && slices.Contains(server.Documents, doc.url) && (place == "" || doc.isCard()) {
				place = doc.url
			}
		}
		return cmp.Or(place, c.Site.Site())
	}
	return c.Site.Site()
}
