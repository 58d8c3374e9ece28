package card

import (
	"cmp"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/internal/jsonout"
)

// Listing is what one document says about one server.
type Listing struct {
	Surface
	// addresses are the canonical endpoints that the listing is about.
	addresses []string
	// absolute are those of them that the document spells out in full.
	absolute []string
	// pointsTo are the documents that it names as its own card.
	pointsTo []string
	// sole means that the document describes this server and no other.
	sole bool
}

// Among returns the listing as one of several that a catalog points to, which
// makes it no more the site's own server than the others.
func (l Listing) Among() Listing {
	l.sole = false
	return l
}

// At ties a listing that gives no address to the endpoint at which it was found.
func (l Listing) At(endpoint Address) Listing {
	if len(l.addresses) == 0 {
		l.addresses = []string{endpoint.String()}
	}
	return l
}

// WithSignature returns the listing as it stands once its document's bundle has
// been checked. A valid signature covers every fact but a relative endpoint,
// which would mean another address on each site that copied the card.
func (l Listing) WithSignature(signature Signature) Listing {
	if signature.Status == Unsigned || signature.Status == "" {
		return l
	}
	if signature.Status == Valid {
		signature.Endpoints = slices.Clone(l.absolute)
		facts := slices.Clone(l.Facts)
		for i, fact := range facts {
			if fact.Kind != KindEndpoint || slices.Contains(l.absolute, fact.Key) {
				facts[i].Sources = Signed
			}
		}
		l.Facts = Union(facts, Facts{signerFact(signature.Signer)})
	}
	l.Signatures = Signatures{signature}
	return l
}

func signerFact(signer Signer) Fact {
	identity, _ := jsonout.Marshal(signer.Identity()) // a struct of strings always marshals
	v, _ := parse(identity)
	return newFact(KindSigner, signer.String(), v, Signed)
}

// Merge joins the listings of one origin that are about the same server, and
// returns the servers in the order of their names. Labels come from a signed
// listing if there is one, and otherwise from the first that has them.
func Merge(listings []Listing) []Surface {
	listings = slices.Clone(listings)
	slices.SortStableFunc(listings, func(a, b Listing) int { return cmp.Compare(labelRank(a), labelRank(b)) })

	g := newGroups(listings)
	g.joinByAddress()
	g.joinByLabel()
	g.joinSoleListings()

	members := map[int][]Listing{}
	for i, listing := range listings {
		members[g.root(i)] = append(members[g.root(i)], listing)
	}
	var servers []Surface
	for i := range listings {
		if group := members[i]; group != nil {
			servers = append(servers, mergeGroup(group))
		}
	}
	slices.SortStableFunc(servers, func(a, b Surface) int { return strings.Compare(a.Name, b.Name) })
	return servers
}

func labelRank(l Listing) int {
	switch {
	case l.Signatures.Overall().Status == Valid:
		return 0
	case l.Facts.Sources().Has(Declared):
		return 1
	}
	return 2
}

func mergeGroup(group []Listing) Surface {
	var server Surface
	var facts []Facts
	var fallbackName string
	for _, listing := range group {
		server.Name = cmp.Or(server.Name, listing.Name)
		server.Version = cmp.Or(server.Version, listing.Version)
		server.Description = cmp.Or(server.Description, listing.Description)
		server.Signatures = append(server.Signatures, listing.Signatures...)
		server.Documents = append(server.Documents, listing.Documents...)
		facts = append(facts, listing.Facts)
		if fallbackName == "" && len(listing.addresses) > 0 {
			fallbackName, _, _ = strings.Cut(listing.addresses[0], "?")
			if _, location, found := strings.Cut(fallbackName, "://"); found {
				fallbackName = location
			}
		}
	}
	server.Name = cmp.Or(server.Name, label(fallbackName, maxLabelBytes), "unnamed")
	server.Facts = Union(facts...)
	server.Documents = sortedSet(server.Documents)
	return server
}

// groups is a union-find over listings. The root of a group is its first member.
type groups struct {
	listings []Listing
	parent   []int
	remote   []bool // by root: the group has an endpoint
}

func newGroups(listings []Listing) *groups {
	g := &groups{listings: listings}
	for i, listing := range listings {
		g.parent = append(g.parent, i)
		g.remote = append(g.remote, len(listing.addresses) > 0)
	}
	return g
}

func (g *groups) root(i int) int {
	for g.parent[i] != i {
		g.parent[i] = g.parent[g.parent[i]]
		i = g.parent[i]
	}
	return i
}

func (g *groups) join(i, j int) {
	first, second := min(g.root(i), g.root(j)), max(g.root(i), g.root(j))
	g.parent[second] = first
	g.remote[first] = g.remote[first] || g.remote[second]
}

func (g *groups) bothRemote(i, j int) bool { return g.remote[g.root(i)] && g.remote[g.root(j)] }

// joinByAddress holds to "one address, one server".
func (g *groups) joinByAddress() {
	first := map[string]int{}
	for i, listing := range g.listings {
		for _, address := range listing.addresses {
			if j, seen := first[address]; seen {
				g.join(i, j)
			} else {
				first[address] = i
			}
		}
	}
}

// joinByLabel joins listings of different documents that share a name, or of
// which one names the other's document as its card. A label is weak evidence:
// it joins two sets of endpoints only when each document describes one server.
func (g *groups) joinByLabel() {
	byName, byDocument := map[string]int{}, map[string][]int{}
	for i, listing := range g.listings {
		byDocument[listing.Documents[0]] = append(byDocument[listing.Documents[0]], i)
	}
	for i, listing := range g.listings {
		for _, url := range listing.pointsTo {
			url, _ = DocumentURL(url) // an unusable pointer matches no document
			if targets := byDocument[url]; len(targets) == 1 {
				g.join(i, targets[0])
			}
		}
		name := normalise(listing.Name)
		j, seen := byName[name]
		if !seen {
			byName[name] = i
			continue
		}
		other := g.listings[j]
		if name != "" && listing.Documents[0] != other.Documents[0] && (listing.sole && other.sole || !g.bothRemote(i, j)) {
			g.join(i, j)
		}
	}
}

// joinSoleListings joins a site's one-server documents, which often differ in
// name, unless they give different endpoints.
func (g *groups) joinSoleListings() {
	first := -1
	for i, listing := range g.listings {
		switch {
		case !listing.sole:
		case first < 0:
			first = i
		case !g.bothRemote(i, first):
			g.join(i, first)
		}
	}
}
