package registry

import (
	"context"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// publisherReach is what a publisher may revoke.
type publisherReach struct {
	origin  string
	servers []string
	// addresses are those ever confirmed on the origin's own site.
	addresses []string
	// hadDigest says whether one of the servers ever had the target's digest.
	hadDigest bool
}

func (r *Registry) reachOf(ctx context.Context, actor Actor, target trust.Target) (reach publisherReach, err error) {
	if actor.Role != Publisher {
		return reach, nil
	}
	origin, err := r.store.Origin(ctx, actor.OriginID)
	if err != nil {
		return reach, err
	}
	reach.servers, reach.addresses, reach.hadDigest, err = r.store.OriginReach(ctx, origin.ID, target.Digest)
	reach.origin, reach.addresses = origin.URL, trust.OwnAddresses(origin.URL, reach.addresses)
	return reach, err
}

func (reach publisherReach) includes(target trust.Target) bool {
	switch {
	case target.Origin != "":
		return trust.Location(target.Origin) == trust.Location(reach.origin)
	case target.ServerID != "":
		return slices.Contains(reach.servers, target.ServerID)
	case target.Endpoint != "":
		asked, _ := card.ParsePattern(target.Endpoint) // it is canonical, so it parses
		address, concrete := asked.Address()
		site, _ := card.ParseAddress(reach.origin)
		// A template's value can complete a public suffix, and so lead to another's site.
		return asked.Within(site) && slices.ContainsFunc(reach.addresses, func(confirmed string) bool {
			pattern, _ := card.ParsePattern(confirmed)
			return pattern.WithoutQuery() == target.Endpoint || concrete && pattern.Covers(address)
		})
	}
	return !target.Digest.IsZero() && reach.hadDigest
}
