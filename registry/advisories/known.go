package advisories

import (
	"maps"
	"slices"
	"sync"

	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

// use is a package that one organisation, or with none everyone, knows the registry to have.
type use struct {
	org string
	// pkg has no qualifiers, and no version unless it is pinned.
	pkg launch.Package
}

func useOf(org string, pkg launch.Package) use {
	if !pkg.Pinned() {
		pkg.Version = ""
	}
	return use{org, launch.Package{ID: pkg.Name(), Version: pkg.Version}}
}

// progress is how far this replica has come with a use.
type progress int

const (
	noticed progress = iota
	// applied means that the stored records have been acted on.
	applied
	// tried means that the sources have been asked too, and checked that all have answered.
	tried
	checked
)

// grounds say why a use is known.
type grounds struct {
	listed bool
	// approved is a server for which the organisation approved it, or nil.
	approved *trust.Server
	wanted   bool
	// guessed means that it was only recognised in a host's command, where it could be a secret.
	guessed  bool
	progress progress
}

// maxWanted bounds, for each organisation, the uses that only its hosts' questions make known.
// Past it the oldest is forgotten until a host asks again.
const maxWanted = 5000

// known holds the uses, by package name. Its zero value is ready.
type known struct {
	mu   sync.RWMutex
	uses map[string]map[use]*grounds
	// unchecked are the uses that are not [checked], so that a quiet tick looks at no other.
	unchecked map[use]*grounds
	// wanted are each organisation's, the oldest first.
	wanted map[string][]use

	// scanning guards the rest, which spare a scan the servers that have not changed.
	scanning sync.Mutex
	edits    int64
	listings map[*trust.Server][]listing
}

// add needs the lock.
func (k *known) add(u use) *grounds {
	if g := k.uses[u.pkg.ID][u]; g != nil {
		return g
	}
	if k.uses == nil {
		k.uses, k.unchecked, k.wanted = map[string]map[use]*grounds{}, map[use]*grounds{}, map[string][]use{}
	}
	if k.uses[u.pkg.ID] == nil {
		k.uses[u.pkg.ID] = map[use]*grounds{}
	}
	g := new(grounds)
	k.uses[u.pkg.ID][u], k.unchecked[u] = g, g
	return g
}

// dropIfGroundless needs the lock.
func (k *known) dropIfGroundless(u use, g *grounds) {
	if g.listed || g.wanted {
		return
	}
	delete(k.unchecked, u)
	delete(k.uses[u.pkg.ID], u)
	if len(k.uses[u.pkg.ID]) == 0 {
		delete(k.uses, u.pkg.ID)
	}
}

// setListed replaces the listed uses. Each has a server that its organisation approved it for, or nil.
func (k *known) setListed(listed map[use]*trust.Server) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for u, approved := range listed {
		g := k.add(u)
		if !g.listed || g.approved == nil && approved != nil { // it may call for a question or an alert that it did not
			g.progress, k.unchecked[u] = noticed, g
		}
		g.listed, g.approved, g.guessed = true, approved, false
	}
	for _, uses := range k.uses {
		for u, g := range uses {
			if _, still := listed[u]; !still {
				g.listed, g.approved = false, nil
				k.dropIfGroundless(u, g)
			}
		}
	}
}

// want notes that a host asked for a package, and returns the progress with that.
func (k *known) want(u use, guessed bool) (reached progress) {
	k.mu.RLock()
	g := k.uses[u.pkg.ID][u]
	isNews := g == nil || g.guessed && !guessed
	if !isNews {
		reached = g.progress
	}
	k.mu.RUnlock()
	if !isNews {
		return reached
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	g = k.add(u)
	g.guessed, g.progress, k.unchecked[u] = guessed && !g.listed, noticed, g
	if !g.wanted {
		g.wanted, k.wanted[u.org] = true, append(k.wanted[u.org], u)
	}
	if queue := k.wanted[u.org]; len(queue) > maxWanted {
		oldest := k.uses[queue[0].pkg.ID][queue[0]]
		oldest.wanted, k.wanted[u.org] = false, queue[1:]
		k.dropIfGroundless(queue[0], oldest)
	}
	return noticed
}

// short returns the uses that have not come as far as a goal.
func (k *known) short(goal progress) (uses []use) {
	k.mu.RLock()
	defer k.mu.RUnlock()
	for u, g := range k.unchecked {
		if g.progress < goal {
			uses = append(uses, u)
		}
	}
	return uses
}

// have reports whether some uses are known, and have all come as far as a goal.
func (k *known) have(goal progress, uses []use) bool {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return !slices.ContainsFunc(uses, func(u use) bool {
		g := k.uses[u.pkg.ID][u]
		return g == nil || g.progress < goal
	})
}

// of returns a copy of the uses of a package.
func (k *known) of(name string) map[use]grounds {
	k.mu.RLock()
	defer k.mu.RUnlock()
	uses := map[use]grounds{}
	for u, g := range k.uses[name] {
		uses[u] = *g
	}
	return uses
}

// advance records the progress of uses as [known.of] gave them. One that has gained grounds since has more to be done.
func (k *known) advance(uses map[use]grounds, reached progress) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for u, then := range uses {
		g := k.uses[u.pkg.ID][u]
		if g == nil || g.listed != then.listed || g.guessed != then.guessed || g.approved != nil && then.approved == nil {
			continue
		}
		g.progress = max(g.progress, reached)
		if g.progress == checked {
			delete(k.unchecked, u)
		}
	}
}

func (k *known) names() []string {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return slices.Sorted(maps.Keys(k.uses))
}

// askable returns those of some names that an API may be told.
func (k *known) askable(names []string) []string {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		for _, g := range k.uses[name] {
			if !g.guessed {
				return false
			}
		}
		return true
	})
}

func namesOf(uses []use) (names []string) {
	for _, u := range uses {
		names = append(names, u.pkg.ID)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
