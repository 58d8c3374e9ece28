package lint

import (
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
)

// stated are the sources that are documents.
const stated = card.Signed | card.Declared

func (c *checker) checkServer(server crawler.Found) {
	own := slices.DeleteFunc(slices.Clone(c.documents), func(doc document) bool {
		return len(doc.Listings) == 0 || !slices.Contains(server.Documents, doc.url)
	})
	name := card.Quote(server.Name)
	if len(own) == 0 {
		c.report(codeNoOfficialCard, c.Site.Site(), "", "%s answers, but no document describes it", name)
		c.checkEndpoints(server, c.Site.Site())
		return
	}
	i := slices.IndexFunc(own, document.isCard)
	main := own[max(i, 0)]
	if i < 0 {
		c.report(codeNoOfficialCard, main.url, "", "%s has no Server Card, so clients that follow the specification will not find it", name)
	}
	if server.Signatures.Overall().Status == card.Unsigned {
		c.report(codeUnsigned, main.url, "", "%s has no Sigstore bundle, so nothing shows who published it", name)
	}
	if !server.Facts.Of(card.KindToolList).Sources().Has(stated) {
		c.report(codeNoTools, main.url, "", "%s declares no whole list of tools, so no signature can cover them", name)
	}
	if len(server.Facts.Of(card.KindEndpoint)) == 0 && main.isGenerated() {
		c.report(codeNoEndpoint, main.url, "", "%s has no endpoint, so the card tells no host how to connect", name)
	}
	c.checkEndpoints(server, main.url)
	c.checkAgreement(server.Surface, main)
}

func (c *checker) checkEndpoints(server crawler.Found, url string) {
	for _, endpoint := range server.Endpoints() {
		pattern := endpoint.Pattern()
		shown := card.Quote(pattern.WithoutQuery())
		if c.isInsecure(endpoint.URL) {
			c.report(codeInsecureURL, url, "", "the endpoint %s is not encrypted", shown)
		}
		if endpoint.Transport == card.TransportSSE {
			c.report(codeDeprecatedTransport, url, "", "the endpoint %s speaks HTTP+SSE, which some hosts have dropped", shown)
		}
		if c.Site.Host != "" && !slices.Contains(server.Confirmed, pattern.String()) {
			c.report(codeUnconfirmedEndpoint, url, "", "%s does not speak for %s, so a registry ignores the listing until an admin approves it", c.Site.Site(), shown)
		}
	}
}

// checkRelativeEndpoints asks which endpoints a valid signature would cover.
func (c *checker) checkRelativeEndpoints(doc document) {
	for _, listing := range doc.Listings {
		covered := listing.WithSignature(card.Signature{Status: card.Valid}).Signatures.Overall().Endpoints
		for _, key := range listing.Facts.Of(card.KindEndpoint).Keys() {
			if !slices.Contains(covered, key) {
				address, _ := card.ParseAddress(key) // it was resolved against a good URL
				c.report(codeRelativeEndpoint, doc.url, "", "the endpoint %s is relative, so no signature can cover it", card.Quote(address.Path))
			}
		}
	}
}
