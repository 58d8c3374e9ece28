package trust

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/carded-mcp/carded/launch"
)

// Extract is a [Snapshot] that is cut to a subject. With the revocations that were cut
// beside it, it decides a question within the subject as the whole would, and no other.
type Extract struct {
	// Subject has the keys that were asked for, and those of the addresses to which the
	// approvals let their servers redirect.
	Subject SubjectKeys `json:"subject"`
	Snapshot
}

// Concerning returns those of some revocations that can bear on the extract's decisions.
func (e *Extract) Concerning(org string, all []*Revocation) []*Revocation {
	if len(all) == 0 {
		return nil
	}
	read := slices.Clone(e.Subject)
	for _, s := range e.Servers {
		read = read.ofJudging(org, s)
	}
	read = read.sorted()
	return slices.DeleteFunc(slices.Clone(all), func(r *Revocation) bool { return !slices.ContainsFunc(r.keys(), read.has) })
}

// SubjectIndex finds a catalog's servers and revocations by key, so that the work of an
// extract does not grow with the catalog. Its zero value is empty and ready. Any number
// of goroutines may cut, as long as none puts.
type SubjectIndex struct {
	// Both hold ids.
	servers, revocations multimap[SubjectKey, string]
	byID                 map[string]*indexedRevocation
}

type indexedRevocation struct {
	*Revocation
	// told has what each organisation's statements say of it, since a site's revocation
	// can have thousands of addresses and go into as many statements.
	mu   sync.Mutex
	told map[string]toldRevocation
}

// toldRevocation is zero for an organisation that may know nothing of the revocation.
type toldRevocation struct {
	*Revocation
	keys SubjectKeys
}

// PutServer replaces a server, where old may be nil. It returns the keys of the extracts
// that this can change.
func (idx *SubjectIndex) PutServer(old, s *Server) SubjectKeys {
	var before SubjectKeys
	if old != nil {
		before = before.ofListings(old).sorted()
	}
	after := SubjectKeys{}.ofListings(s).sorted()
	move(&idx.servers, s.ID, before, after)
	return before.With(after...)
}

// PutRevocation is the same for a revocation. A lifted one stays, for the hosts that keep it.
func (idx *SubjectIndex) PutRevocation(r *Revocation) SubjectKeys {
	var before SubjectKeys
	if old := idx.byID[r.ID]; old != nil {
		before = old.keys()
	} else if idx.byID == nil {
		idx.byID = map[string]*indexedRevocation{}
	}
	after := r.keys().With(RevocationKey(r.ID))
	idx.byID[r.ID] = &indexedRevocation{Revocation: r}
	move(&idx.revocations, r.ID, before, after)
	return before.With(after...)
}

func move(index *multimap[SubjectKey, string], id string, from, to SubjectKeys) {
	for _, key := range from {
		if !to.has(key) {
			index.set(key, id, false)
		}
	}
	for _, key := range to {
		if !from.has(key) {
			index.set(key, id, true)
		}
	}
}

func idsAt(index multimap[SubjectKey, string], keys SubjectKeys) []string {
	found := map[string]bool{}
	for _, key := range keys {
		for _, id := range index[key] {
			found[id] = true
		}
	}
	return slices.Collect(maps.Keys(found))
}

// Cut returns an organisation's extract of the indexed catalog, and the revocations that go
// with it, lifted ones too. Beside the policy and the hold, only a change under one of the
// keys that it read can outdate them.
func (idx *SubjectIndex) Cut(c *Catalog, org string, subject SubjectKeys, validUntil time.Time) (e Extract, revocations []*Revocation, read SubjectKeys) {
	e = Extract{Subject: subject.With(), Snapshot: *c.NewSnapshot(org, validUntil)}
	for _, s := range idx.serversAt(c, org, e.Subject) {
		if baseline := s.Baseline(org); baseline != nil {
			e.Subject = e.Subject.ofURLs(baseline.Coverage.AllowedRedirects)
		}
	}
	e.Subject = e.Subject.sorted()
	read = slices.Clone(e.Subject)
	for _, s := range idx.serversAt(c, org, e.Subject) {
		c.Offer(&e.Snapshot, org, s)
		read = read.ofJudging(org, s)
	}
	read = read.sorted()
	for _, id := range idsAt(idx.revocations, read) {
		r := idx.byID[id]
		// To be found by a part that the organisation may not know of would give that part away.
		told, asked := r.tell(org), e.Subject.has(RevocationKey(id))
		if told.Revocation != nil && (asked || slices.ContainsFunc(told.keys, read.has)) {
			revocations = append(revocations, told.Revocation)
		} else if asked && r.HoldsFor(org) && !r.LiftedAt.IsZero() {
			revocations = append(revocations, &Revocation{ID: id, LiftedAt: r.LiftedAt})
		}
	}
	slices.SortFunc(revocations, (*Revocation).compareAge)
	return e, revocations, read
}

// serversAt returns the servers under some keys that an organisation may see, oldest first.
func (idx *SubjectIndex) serversAt(c *Catalog, org string, keys SubjectKeys) (all []*Server) {
	for _, id := range idsAt(idx.servers, keys) {
		if s := c.Server(id); s.VisibleTo(org) {
			all = append(all, s)
		}
	}
	slices.SortFunc(all, func(a, b *Server) int { return cmp.Compare(a.Position, b.Position) })
	return all
}

func (r *indexedRevocation) tell(org string) toldRevocation {
	r.mu.Lock()
	defer r.mu.Unlock()
	told, known := r.told[org]
	if known {
		return told
	}
	if shown := r.ShownTo(org); shown != nil {
		brief := *shown
		if brief.site() != "" { // the site says as much
			brief.Addresses = without(brief.Addresses, brief.includes)
		}
		told = toldRevocation{&brief, brief.keys()}
	}
	if r.told == nil {
		r.told = map[string]toldRevocation{}
	}
	r.told[org] = told
	return told
}

// ApprovesRelease reports whether an organisation has approved a package's release or,
// if the package names no exact one, any.
func (c *Catalog) ApprovesRelease(org string, pkg launch.Package) bool {
	return slices.ContainsFunc(c.launches[launchKey{org, pkg.ID}], func(a *approvedLaunch) bool {
		return !pkg.Pinned() || a.pkg.Pinned() && a.pkg.SameVersion(pkg)
	})
}

// RevocationsOf returns those that deny a server, or did until they were lifted. An empty org
// means any organisation's.
func (idx *SubjectIndex) RevocationsOf(c *Catalog, org string, s *Server, now time.Time) (all []*Revocation) {
	keys := SubjectKeys{}.ofListings(s).ofJudging(cmp.Or(org, s.Owner), s)
	for _, locator := range s.Locators() {
		if q, err := locator.Question(); err == nil {
			keys = append(keys, q.Keys()...)
		}
	}
	for _, id := range idsAt(idx.revocations, keys) {
		r := idx.byID[id].Revocation
		if holdsIn := cmp.Or(org, r.Org, s.Owner); r.HoldsFor(holdsIn) && (r.Versions[s.ID] > 0 || c.wouldDeny(r, holdsIn, s, now)) {
			all = append(all, r)
		}
	}
	return all
}

// wouldDeny reports whether a revocation, in force and alone, denies anything of a server.
func (c *Catalog) wouldDeny(r *Revocation, org string, s *Server, now time.Time) bool {
	inForce, alone := *r, *c
	inForce.LiftedAt, alone.revoked = time.Time{}, revocations{}
	alone.revoked.index(&inForce, true)
	for _, decisions := range [...]iter.Seq2[Locator, Decision]{alone.DecideLocators(org, s, now), alone.DecideEarlier(org, s, now)} {
		for _, decision := range decisions {
			if decision.Has(ReasonRevoked) {
				return true
			}
		}
	}
	return false
}
