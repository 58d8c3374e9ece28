package trust

import (
	"cmp"
	"slices"
)

// BorrowedAddress is an address that was never confirmed for a revoked server, and that the
// revocation denied when it was made because an organisation had approved the server for it.
type BorrowedAddress struct {
	// Org is that organisation. The address stays denied there, and nowhere else.
	Org     string `json:"org"`
	Address string `json:"address"`
}

// Borrowed returns what a new revocation of a server, an origin or a site denies only through
// the servers' present listings, which their publisher could edit away. A publisher's
// revocation gets none, since it must leave others' listings alone.
func (c *Catalog) Borrowed(r *Revocation, histories []History) (all []BorrowedAddress) {
	if r.Publisher != "" || r.ServerID+r.Origin == "" {
		return nil
	}
	for _, h := range histories {
		s := c.Server(h.ServerID)
		if s == nil || !r.names(h) {
			continue
		}
		for _, baseline := range s.Baselines {
			for _, endpoint := range s.Endpoints {
				listed := endpoint.Pattern().String()
				if address := withoutQuery(listed); r.HoldsFor(baseline.Org) && !slices.Contains(r.Addresses, address) && c.decidesOn(baseline, s, listed) {
					all = append(all, BorrowedAddress{baseline.Org, address})
				}
			}
		}
	}
	slices.SortFunc(all, func(a, b BorrowedAddress) int {
		return cmp.Or(cmp.Compare(a.Org, b.Org), cmp.Compare(a.Address, b.Address))
	})
	return slices.Compact(all)
}

// decidesOn reports whether an approval covers an endpoint, and no other listing outranks it.
func (c *Catalog) decidesOn(baseline Baseline, s *Server, endpoint string) bool {
	if !contains(baseline.Coverage.Endpoints, endpoint) {
		return false
	}
	q, _ := Locator{Endpoint: endpoint}.Question() // a template asks about nothing
	return !s.Delisted || !slices.ContainsFunc(c.matches(nil, baseline.Org, q), func(m match) bool { return m.covered && !m.near && !m.server.Delisted })
}

// addressesFor returns the addresses that the revocation denies in an organisation.
func (r *Revocation) addressesFor(org string) []string {
	all := slices.Clone(r.Addresses)
	for _, borrowed := range r.Borrowed {
		if borrowed.Org == org && !slices.Contains(all, borrowed.Address) {
			all = append(all, borrowed.Address)
		}
	}
	return all
}
