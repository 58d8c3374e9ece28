package lint

import (
	"cmp"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
)

// checkProblems turns the crawl's own problems into findings.
func (c *checker) checkProblems() {
	places := c.placesOfNotices()
	for _, problem := range c.Report.Problems {
		url := cmp.Or(problem.URL, places[problem], c.Site.Site())
		switch {
		case problem.Code == card.ProblemSSEOnly: // reported for each endpoint
		case problem.Code == crawler.ProblemInvalidSignature && c.Report.Memory.Verifications[problem.URL].Signature.OtherBytes:
			c.report(codeStaleBundle, url, "", "the bundle was made for other bytes, so the signature is invalid and registries deny the server")
		default:
			c.report(problem.Code, url, "", "%s", problem.Message)
		}
	}
}

// placesOfNotices finds the card behind each problem that is about a server and so has no URL.
func (c *checker) placesOfNotices() map[card.Problem]string {
	places := map[card.Problem]string{}
	for _, server := range c.Report.Servers {
		var place string
		for _, doc := range c.documents {
			if len(doc.Listings) > 0 && slices.Contains(server.Documents, doc.url) && (place == "" || doc.isCard()) {
				place = doc.url
			}
		}
		for _, notice := range server.Notices() {
			places[notice] = cmp.Or(places[notice], place)
		}
	}
	return places
}
