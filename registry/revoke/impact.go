package revoke

import (
	"cmp"
	"context"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/browse"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
)

// Impact is what a revocation reaches among the servers that are listed now.
type Impact struct {
	// Target is in the form in which it would be stored.
	Target trust.Target
	// Servers are the first of Total, with their decisions as they are now.
	Servers []v1.Server
	Total   int
}

const maxImpactListed = 50

// Impact says which servers a revocation would deny, in one organisation or in all.
// It stores nothing.
func (r *Revoker) Impact(ctx context.Context, actor access.Actor, org string, target trust.Target) (impact Impact, err error) {
	if err := r.gate.Enter(actor, access.Maintain, org); err != nil {
		return impact, err
	}
	if impact.Target, err = r.resolveTarget(ctx, actor, org, target); err != nil {
		return impact, err
	}
	revocation, err := r.withLaunches(ctx, actor, trust.Revocation{Org: org, Publisher: actor.OriginID, Target: impact.Target})
	if err != nil {
		return impact, err
	}
	reaches, now := trust.Reach(revocation), r.view.Now()
	err = r.view.Scan(ctx, now, 0, func(s *view.State, server *trust.Server) bool {
		if actor.Sees(server.Owner) && (org == view.Everyone || server.VisibleTo(org)) && !server.Delisted && reaches(server) {
			impact.Total++
			if impact.Total <= maxImpactListed {
				impact.Servers = append(impact.Servers, browse.Describe(s, server, cmp.Or(org, actor.Home(server)), now))
			}
		}
		return true
	})
	return impact, err
}
