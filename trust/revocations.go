package trust

import (
	"cmp"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// revocations finds the revocations in force by what they reach.
type revocations struct {
	all map[string]*Revocation // by id, lifted ones too

	addresses addressIndex[*Revocation]
	packages  multimap[string, packageRevocation]
	// commands are by [sourceOf].
	commands map[string][]commandRevocation
	// servers also holds the revocations of digests that each server once had.
	servers multimap[string, *Revocation]
	origins multimap[string, *Revocation]
	digests multimap[card.Fingerprint, *Revocation]
	signers multimap[struct{}, *Revocation]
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
	for _, text := range slices.Concat(r.Addresses, []string{r.Endpoint, r.Origin}) {
		if pattern, err := card.ParsePattern(text); err == nil {
			idx.addresses.set(pattern, r, present)
		}
	}
	idx.indexLaunches(r, present)
	switch {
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

// Location returns the part of an origin's URL that its revocation matches.
func Location(origin string) string {
	address, _ := card.ParseAddress(origin) // a server without an origin has no location
	return address.Location()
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
	}
	return nil
}

// ofServer finds a revocation of a listing's server, origin, version or signer.
func (idx *revocations) ofServer(org string, m match) *Revocation {
	s := m.server
	for _, r := range idx.servers[s.ID] {
		if r.reaches(org, m) && (r.ServerID != "" || !s.earlier && (m.baseline == nil || m.baseline.Number <= r.Versions[s.ID])) {
			return r
		}
	}
	if len(idx.origins) > 0 {
		if r := firstToReach(org, m, idx.origins[Location(s.Origin)]); r != nil {
			return r
		}
	}
	return cmp.Or(idx.ofVersion(org, m), idx.ofListed(org, m), idx.ofRedirects(org, m))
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

// ofVersion finds a revocation of what a server is now: its digest or its signer.
func (idx *revocations) ofVersion(org string, m match) *Revocation {
	for _, r := range idx.signers[struct{}{}] {
		if r.reaches(org, m) && slices.ContainsFunc(m.server.Signatures, r.coversSignature) {
			return r
		}
	}
	return firstToReach(org, m, idx.digests[m.server.Digest])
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
			r = idx.ofVersion(org, m)
		}
		if r != nil {
			break
		}
	}
	return r
}

func firstToReach(org string, m match, candidates []*Revocation) *Revocation {
	for _, r := range candidates {
		if r.reaches(org, m) {
			return r
		}
	}
	return nil
}
