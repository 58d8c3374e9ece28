package registry

import (
	"cmp"
	"context"

	"github.com/carded-mcp/carded/trust"
)

// Impact is what a revocation reaches among the servers that are listed now.
type Impact struct {
	// Target is in the form in which it would be stored.
	Target trust.Target
	// Servers are the first of Total, with their decisions as they are now.
	Servers []Server
	Total   int
}

const maxImpactListed = 50

// Impact says which servers a revocation would deny, in one organisation or in all.
// It stores nothing.
func (r *Registry) Impact(ctx context.Context, actor Actor, org string, target trust.Target) (impact Impact, err error) {
	if err := r.enter(actor, maintain, org); err != nil {
		return impact, err
	}
	if impact.Target, err = r.resolveTarget(ctx, actor, org, target); err != nil {
		return impact, err
	}
	reaches, now := trust.Reach(trust.Revocation{Org: org, Publisher: actor.OriginID, Target: impact.Target}), r.now()
	err = r.view.scan(ctx, now, 0, func(s *state, server *trust.Server) bool {
		if actor.sees(server.Owner) && (org == everyone || server.VisibleTo(org)) && !server.Delisted && reaches(server) {
			if impact.Total++; impact.Total <= maxImpactListed {
				impact.Servers = append(impact.Servers, s.describe(server, cmp.Or(org, actor.home(server)), now))
			}
		}
		return true
	})
	return impact, err
}
