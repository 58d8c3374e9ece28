package crawler

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
)

const resourceMetadataPath = "/.well-known/oauth-protected-resource"

// signIn is what says where an endpoint's OAuth metadata is, and what it may be about.
type signIn struct {
	endpoint endpoint
	// addresses are the endpoint's own, and those to which it redirects.
	addresses []card.Address
	challenge *card.Challenge
	// metadata are the documents that were found to be about it.
	metadata []*document
}

// metadataSearch is the places, in their order, where some host looks for an endpoint's
// metadata. It ends at the first that is about the endpoint.
type metadataSearch struct {
	*signIn
	places []*document
}

// readResourceMetadata finds the scopes and authorization servers of each endpoint in
// its RFC 9728 metadata. Hosts differ in where they look, so what any would find counts.
func (c *crawl) readResourceMetadata(ctx context.Context) {
	var signIns []*signIn
	var searches, lastResorts []metadataSearch
	for _, e := range c.endpoints() {
		s := c.signInOf(e)
		signIns, searches = append(signIns, s), append(searches, s.searches()...)
	}
	c.search(ctx, searches)
	for _, s := range signIns {
		if len(s.metadata) == 0 {
			lastResorts = append(lastResorts, s.search(roleMetadata, c.Origin.Site()+resourceMetadataPath))
		}
	}
	c.search(ctx, lastResorts)
}

func (c *crawl) signInOf(e endpoint) *signIn {
	var observed struct {
		Challenge *card.Challenge `json:"challenge"`
		Redirects []string        `json:"redirects"`
	}
	if doc := c.documents[e.String()+ObservedSuffix]; doc != nil {
		// An endpoint that never answered has no record, and so neither of the two.
		_ = json.Unmarshal(doc.Body, &observed, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	}
	s := &signIn{endpoint: e, addresses: []card.Address{e.Address}, challenge: observed.Challenge}
	for _, target := range observed.Redirects {
		if address, err := card.ParseAddress(target); err == nil {
			s.addresses = append(s.addresses, address)
		}
	}
	return s
}

// searches returns the ways of hosts: the place that the challenge names or, for a host
// that has met none, one spelling of the path and then the root.
func (s *signIn) searches() (all []metadataSearch) {
	if s.challenge != nil {
		if url, err := card.DocumentURL(s.challenge.ResourceMetadata); err == nil {
			all = append(all, s.search(roleNamedMetadata, url))
		}
	}
	for _, address := range s.addresses {
		urls := card.MetadataURLs(address)
		root, paths := urls[len(urls)-1], urls[:max(len(urls)-1, 1)]
		if address == s.endpoint.Address { // some keep its trailing slash
			paths = append(slices.Clone(paths), card.RequestURL(root+address.Path, s.endpoint.url))
		}
		for _, url := range slices.Compact(paths) {
			all = append(all, s.search(roleMetadata, url, root))
		}
	}
	return all
}

func (s *signIn) search(r role, urls ...string) metadataSearch {
	search := metadataSearch{signIn: s}
	for _, url := range urls {
		place := wanted(url, r)
		place.endpoint = s.endpoint
		search.places = append(search.places, place)
	}
	return search
}

// search makes the searches side by side, one place a round.
func (c *crawl) search(ctx context.Context, searches []metadataSearch) {
	for len(searches) > 0 {
		var round []*document
		for _, search := range searches {
			if c.claim(search.places[0]) {
				round = append(round, search.places[0])
			}
			if c.isApproved(search.endpoint.Address) && c.signsIn(search.signIn) {
				// Hosts would act at once on metadata that appears where there was none.
				doc := c.documents[search.places[0].URL]
				doc.urgent, c.first.Documents[doc.URL] = true, true
			}
		}
		c.round(ctx, round, c.load)
		c.recallVanished(round)

		var open []metadataSearch
		for _, search := range searches {
			if !c.applyMetadata(search.places[0], search.signIn) && len(search.places) > 1 {
				open = append(open, metadataSearch{search.signIn, search.places[1:]})
			}
		}
		searches = open
	}
}

// signsIn reports whether an endpoint asks for sign-in, or had metadata at a usual place.
func (c *crawl) signsIn(s *signIn) bool {
	return s.challenge != nil || slices.ContainsFunc(card.MetadataURLs(s.endpoint.Address), func(url string) bool { return c.recall(url).present() })
}

// applyMetadata adds what is at a place to the endpoint's facts, if it is about it.
func (c *crawl) applyMetadata(place *document, s *signIn) bool {
	switch doc := c.documents[place.URL]; {
	case doc.Resource == nil:
	case slices.Contains(s.metadata, doc):
		return true
	case slices.ContainsFunc(s.addresses, doc.Resource.Protects):
		doc.Listings, s.metadata = append(doc.Listings, doc.Resource.For(s.endpoint.Address)), append(s.metadata, doc)
		return true
	case place.role == roleNamedMetadata:
		c.problem(ProblemForeignResource, doc.URL, "the metadata is about another resource than %s, so it is ignored", card.Quote(s.endpoint.Site()+s.endpoint.Path))
	}
	return false
}
