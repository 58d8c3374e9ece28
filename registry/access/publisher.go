package access

import (
	"context"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/failure"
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

// MayRevoke checks a canonical target. A publisher speaks for nothing but its own origin.
func (g *Gate) MayRevoke(ctx context.Context, actor Actor, target trust.Target) error {
	if actor.Role != v1.Publisher {
		return nil
	}
	origin, err := g.store.Origin(ctx, actor.OriginID)
	if err != nil {
		return err
	}
	reach := publisherReach{origin: origin.URL}
	reach.servers, reach.addresses, reach.hadDigest, err = g.store.OriginReach(ctx, origin.ID, target.Digest)
	reach.addresses = trust.OwnAddresses(origin.URL, reach.addresses)
	if err == nil && !reach.includes(target) {
		return failure.New(failure.Forbidden, "a publisher can revoke only its own origin, its servers and their versions, and the confirmed endpoints on its own site")
	}
	return err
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
