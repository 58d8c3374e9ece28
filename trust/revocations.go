package trust

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// revocations finds the revocations in force by what they reach.
type revocations struct {
	all map[string]*Revocation // by id, lifted ones too

	addresses addressIndex[*Revocation]
	borrowed  addressIndex[borrowedRevocation]
	packages  multimap[string, packageRevocation]
	// commands are by [sourceOf].
	commands map[string][]commandRevocation
	// servers also holds the revocations of digests that each server once had.
	servers multimap[string, *Revocation]
	// origins are by [Location], and sites by [siteOf].
	origins, sites multimap[string, *Revocation]
	digests        multimap[card.Fingerprint, *Revocation]
	signers        multimap[struct{}, *Revocation]
}

// borrowedRevocation denies a [BorrowedAddress] in its organisation.
type borrowedRevocation struct {
	*Revocation
	org string
}

func (idx *revocations) put(r *Revocation) {
	if idx.all == nil {
		idx.all = map[string]*Revocation{}
	}
	if old := idx.all[r.ID]; old != nil {
		idx.index(old, false)
	}
	idx.all[r.ID] = r
	idx.index(r, true)
}

// index adds a revocation to, or removes it from, the places that look it up.
func (idx *revocations) index(r *Revocation, present bool) {
	if !r.LiftedAt.IsZero() {
		return
	}
	spelt := r.siteTemplates() // sites finds the same, and faster
	for _, text := range slices.Concat(r.Addresses, []string{r.Endpoint, r.Origin}) {
		if pattern, err := card.ParsePattern(text); err == nil && !slices.Contains(spelt, text) {
			idx.addresses.set(pattern, r, present)
		}
	}
	for _, borrowed := range r.Borrowed {
		if pattern, err := card.ParsePattern(borrowed.Address); err == nil {
			idx.borrowed.set(pattern, borrowedRevocation{r, borrowed.Org}, present)
		}
	}
	idx.indexLaunches(r, present)
	switch {
	case r.site() != "":
		idx.sites.set(r.site(), r, present)
	case r.Origin != "":
		idx.origins.set(Location(r.Origin), r, present)
	case r.ServerID != "":
		idx.servers.set(r.ServerID, r, present)
	case r.Signer != nil:
		idx.signers.set(struct{}{}, r, present)
	case r.Package != "":
		if pkg, err := launch.ParsePackage(r.Package); err == nil {
			idx.packages.set(pkg.Name(), packageRevocation{r, pkg, ""}, present)
		}
	case !r.Digest.IsZero():
		idx.digests.set(r.Digest, r, present)
		for id := range r.Versions {
			idx.servers.set(id, r, present)
		}
	}
}

// clone returns an index that can be changed apart from this one. It cannot find by id.
func (idx *revocations) clone() revocations {
	return revocations{
		addresses: addressIndex[*Revocation]{maps.Clone(idx.addresses.byLocation), maps.Clone(idx.addresses.byDomain)},
		borrowed:  addressIndex[borrowedRevocation]{maps.Clone(idx.borrowed.byLocation), maps.Clone(idx.borrowed.byDomain)},
		packages:  maps.Clone(idx.packages), commands: maps.Clone(idx.commands), servers: maps.Clone(idx.servers),
		origins: maps.Clone(idx.origins), sites: maps.Clone(idx.sites), digests: maps.Clone(idx.digests), signers: maps.Clone(idx.signers),
	}
}

// repeatsOf returns those in force that repeat a revocation, itself included.
func (idx *revocations) repeatsOf(r *Revocation) (all []*Revocation) {
	all = slices.Concat(idx.sites[r.site()], idx.origins[Location(r.Origin)], idx.servers[r.ServerID], idx.digests[r.Digest], idx.signers[struct{}{}])
	if pattern, err := card.ParsePattern(r.Endpoint); err == nil {
		for _, listed := range idx.addresses.like(pattern) {
			all = append(all, listed.value)
		}
	}
	if pkg, err := launch.ParsePackage(r.Package); err == nil {
		for _, listed := range idx.packages[pkg.Name()] {
			all = append(all, listed.Revocation)
		}
	}
	return slices.DeleteFunc(all, func(other *Revocation) bool { return !r.Repeats(other) })
}

// ofQuestion finds a revocation of the address or package that is asked about,
// whether or not any server lists it.
func (idx *revocations) ofQuestion(org string, q Question) *Revocation {
	if q.isRemote() {
		if r := idx.ofAddress(org, q.address); r != nil {
			return r
		}
	}
	if q.launch != nil {
		return cmp.Or(idx.ofPackages(org, q.packages), idx.ofCommand(org, q.launch))
	}
	return idx.ofPackages(org, q.packages)
}

func (idx *revocations) ofAddress(org string, address card.Address) *Revocation {
	for listed := range idx.addresses.at(address) {
		if listed.value.HoldsFor(org) {
			return listed.value
		}
	}
	for listed := range idx.borrowed.at(address) {
		if listed.value.org == org {
			return listed.value.Revocation
		}
	}
	return idx.ofSite(org, address)
}

func (idx *revocations) ofSite(org string, address card.Address) *Revocation {
	if len(idx.sites) == 0 {
		return nil
	}
	for _, r := range idx.sites[siteOf(address)] {
		if r.HoldsFor(org) {
			return r
		}
	}
	return nil
}

// ofLocator finds a revocation of a listed locator, which q asks about.
func (idx *revocations) ofLocator(org string, locator Locator, q Question) *Revocation {
	if r := idx.ofQuestion(org, q); r != nil || !strings.Contains(locator.Endpoint, "{") {
		return r
	}
	// A template cannot be asked about. It is revoked when all that it stands for is.
	if pattern, err := card.ParsePattern(locator.Endpoint); err == nil {
		for _, listed := range idx.addresses.like(pattern) {
			if listed.value.HoldsFor(org) {
				return listed.value
			}
		}
		for _, listed := range idx.borrowed.like(pattern) {
			if listed.value.org == org {
				return listed.value.Revocation
			}
		}
		address, _ := pattern.Address()
		return idx.ofSite(org, address)
	}
	return nil
}

// ofServer finds a revocation of a listing's server, origin, version or signer.
func (idx *revocations) ofServer(org string, m match) *Revocation {
	for r := range idx.naming(org, m) {
		return r
	}
	return cmp.Or(idx.ofListed(org, m), idx.ofRedirects(org, m))
}

// naming yields the revocations that name a listing's server, origin, version or signer.
func (idx *revocations) naming(org string, m match) iter.Seq[*Revocation] {
	return func(yield func(*Revocation) bool) {
		s := m.server
		for _, r := range idx.servers[s.ID] {
			approvedSince := r.ServerID == "" && (s.earlier || m.baseline != nil && m.baseline.Number > r.Versions[s.ID])
			if r.reaches(org, s) && !approvedSince && !yield(r) {
				return
			}
		}
		for _, r := range idx.ofOrigin(s) {
			if r.reaches(org, s) && !yield(r) {
				return
			}
		}
		for _, r := range idx.ofVersion(s) {
			if r.reaches(org, s) && !yield(r) {
				return
			}
		}
	}
}

// ofOrigin returns the revocations of a server's origin and of that origin's site.
func (idx *revocations) ofOrigin(s *Server) []*Revocation {
	if len(idx.origins)+len(idx.sites) == 0 || s.Origin == "" {
		return nil
	}
	address, _ := card.ParseAddress(s.Origin) // it was parsed when it was added
	return slices.Concat(idx.origins[address.Location()], idx.sites[siteOf(address)])
}

// isWithdrawn reports whether only publishers have revoked a listing, and it is of
// something that they do not speak for: a package, a command or another site's address.
func (idx *revocations) isWithdrawn(org string, m match) (withdrawn bool) {
	for r := range idx.naming(org, m) {
		if r.Publisher == "" {
			return false
		}
		withdrawn = true
	}
	return withdrawn && !speaksFor(m.server.Origin, m.endpoint)
}

// withoutWithdrawn lets the other listings of something decide in place of those that
// their publishers withdrew. Where there is no other, those stay, and deny.
func (idx *revocations) withoutWithdrawn(org string, matches []match) []match {
	if len(matches) < 2 {
		return matches
	}
	withdrawn := func(m match) bool { return idx.isWithdrawn(org, m) }
	exact := func(m match) bool { return !m.near }
	if !slices.ContainsFunc(matches, withdrawn) {
		return matches
	}
	others := slices.DeleteFunc(slices.Clone(matches), withdrawn)
	if len(others) == 0 || slices.ContainsFunc(matches, exact) && !slices.ContainsFunc(others, exact) {
		return matches
	}
	return others
}

// ofRedirects finds a revocation of an address to which a listing's server sends hosts on.
func (idx *revocations) ofRedirects(org string, m match) (r *Revocation) {
	for i := 0; r == nil && m.launch == "" && i < len(m.server.Redirects); i++ {
		r = idx.ofURL(org, m.server.Redirects[i])
	}
	return r
}

func (idx *revocations) ofURL(org, url string) *Revocation {
	address, err := card.ParseAddress(url)
	if err != nil {
		return nil
	}
	return idx.ofAddress(org, address)
}

// ofVersion returns the revocations of what a server is now: its signer or its digest.
func (idx *revocations) ofVersion(s *Server) (all []*Revocation) {
	for _, r := range idx.signers[struct{}{}] {
		if slices.ContainsFunc(s.Signatures, r.coversSignature) {
			all = append(all, r)
		}
	}
	return append(all, idx.digests[s.Digest]...)
}

// ofMatches finds a revocation among all the listings of an address: any of those
// with the best rank, and a revoked version of the others. The same server may be
// listed twice, and approving one listing must not hide what the other shows to be
// running there.
func (idx *revocations) ofMatches(org string, matches []match, best int) (r *Revocation) {
	for _, m := range matches {
		if m.rank() == best {
			r = idx.ofServer(org, m)
		} else if m.endpoint != "" && !m.server.Delisted {
			r = firstToReach(org, m.server, idx.ofVersion(m.server))
		}
		if r != nil {
			break
		}
	}
	return r
}

func firstToReach(org string, s *Server, candidates []*Revocation) *Revocation {
	for _, r := range candidates {
		if r.reaches(org, s) {
			return r
		}
	}
	return nil
}
