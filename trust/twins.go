package trust

import (
	"slices"

	"github.com/carded-mcp/carded/card"
)

// IsShown reports whether an organisation's lists have a server. They leave out a listing for all
// that only repeats the organisation's own, as when a publisher submits what it had added. One
// that it has ruled on stays, and either way the listing counts in decisions as before.
func (c *Catalog) IsShown(org string, s *Server) bool {
	if s.Owner != "" || org == "" || len(s.Confirmed) == 0 || s.Baseline(org) != nil || s.TurnedDown(org) {
		return s.VisibleTo(org)
	}
	return slices.ContainsFunc(s.Endpoints, func(e card.Endpoint) bool { return !c.hasOwnListing(org, e.Pattern()) })
}

func (c *Catalog) hasOwnListing(org string, pattern card.Pattern) bool {
	location, single := pattern.Location()
	listings := c.endpoints.byLocation[location]
	if !single {
		listings = c.endpoints.byDomain[pattern.Domain()]
	}
	return slices.ContainsFunc(listings, func(l listed[*Server]) bool {
		return l.value.Owner == org && !l.value.Delisted && l.pattern.String() == pattern.String()
	})
}
