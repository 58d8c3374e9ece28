package trust

import (
	"cmp"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/advisory"
)

// Catalog holds what decisions are made from. Its zero value is empty and
// ready. Any number of goroutines may read it, as long as none writes.
type Catalog struct {
	byID    map[string]*Server
	ordered []*Server // by position

	// These hold only the listings that can affect a decision: confirmed
	// endpoints, and whatever some organisation has approved.
	endpoints addressIndex[*Server]
	launches  map[launchKey][]*approvedLaunch

	revoked     revocations
	advisories  map[string]advisory.List // by package name
	policies    map[string]*Policy
	directories map[string]*directory
	held        bool
}

// revisions is shared, so that a policy can judge the servers of several catalogs.
var revisions atomic.Uint64

var defaultPolicy Policy

// Policy returns an organisation's policy.
func (c *Catalog) Policy(org string) *Policy { return cmp.Or(c.policies[org], &defaultPolicy) }

// SetPolicy replaces an organisation's policy.
func (c *Catalog) SetPolicy(org string, policy *Policy) {
	if c.policies == nil {
		c.policies = map[string]*Policy{}
	}
	c.policies[org] = policy
}

// WithPolicy returns a catalog for asking how one organisation would fare under
// another policy. It shares all else with c, so it is for reading only.
func (c *Catalog) WithPolicy(org string, policy *Policy) *Catalog {
	trial := *c
	trial.policies = map[string]*Policy{org: policy}
	return &trial
}

// PutServer adds a server, or replaces the one with its id.
func (c *Catalog) PutServer(s *Server) { c.add(s, revisions.Add(1)) }

func (c *Catalog) add(s *Server, revision uint64) {
	if c.byID == nil {
		c.byID = map[string]*Server{}
	}
	s.revision = revision
	i := c.search(s.Position)
	if old := c.byID[s.ID]; old != nil {
		c.index(old, false)
		c.ordered[i] = s
	} else {
		c.ordered = slices.Insert(c.ordered, i, s)
	}
	c.byID[s.ID] = s
	c.index(s, true)
}

func (c *Catalog) search(position int64) int {
	i, _ := slices.BinarySearchFunc(c.ordered, position, func(s *Server, p int64) int { return cmp.Compare(s.Position, p) })
	return i
}

func (c *Catalog) index(s *Server, present bool) {
	c.enrol(s, present)
	for pattern := range s.countingEndpoints() {
		c.endpoints.set(pattern, s, present)
	}
	for i := range s.Baselines {
		c.indexLaunches(s, &s.Baselines[i], present)
	}
}

// countingEndpoints yields those that are confirmed, or that some organisation has approved.
func (s *Server) countingEndpoints() iter.Seq[card.Pattern] {
	return func(yield func(card.Pattern) bool) {
		for _, endpoint := range s.Endpoints {
			pattern := endpoint.Pattern()
			approved := slices.ContainsFunc(s.Baselines, func(baseline Baseline) bool { return contains(baseline.Coverage.Endpoints, pattern.String()) })
			if (approved || slices.Contains(s.Confirmed, pattern.String())) && !yield(pattern) {
				return
			}
		}
	}
}

func contains(sorted []string, key string) bool {
	_, found := slices.BinarySearch(sorted, key)
	return found
}

// Server returns the server with an id, or nil.
func (c *Catalog) Server(id string) *Server { return c.byID[id] }

// Len returns the number of servers.
func (c *Catalog) Len() int { return len(c.ordered) }

// Servers yields the servers after a position, oldest first.
func (c *Catalog) Servers(after int64) iter.Seq[*Server] {
	return slices.Values(c.ordered[c.search(after+1):])
}

// PutRevocation adds a revocation, or replaces the one with its id. That is
// also how one is lifted.
func (c *Catalog) PutRevocation(r *Revocation) { c.revoked.put(r) }

// Revocation returns the revocation with an id, or nil.
func (c *Catalog) Revocation(id string) *Revocation { return c.revoked.all[id] }

// Revocations returns those that concern an organisation, lifted ones too,
// oldest first. For "" they are the ones that concern everyone.
func (c *Catalog) Revocations(org string) []*Revocation {
	all := []*Revocation{}
	for _, r := range c.revoked.all {
		if r.HoldsFor(org) {
			all = append(all, r)
		}
	}
	slices.SortFunc(all, (*Revocation).compareAge)
	return all
}

func (r *Revocation) compareAge(other *Revocation) int {
	return cmp.Or(r.RevokedAt.Compare(other.RevokedAt), cmp.Compare(r.ID, other.ID))
}
