package review

import (
	"context"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/asked"
	"github.com/carded-mcp/carded/registry/browse"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

func withIDs(facts card.Facts) (all []v1.ReportedFact) {
	for _, fact := range facts {
		all = append(all, v1.ReportedFact{ID: fact.ID(), Fact: fact})
	}
	return all
}

// Review returns a server with all that an approval of it would be bound to,
// whether or not it is in the queue.
func (r *Reviewer) Review(ctx context.Context, actor access.Actor, org, serverID string) (v1.Review, error) {
	server, err := r.gate.CuratedServer(actor, org, serverID)
	if err != nil {
		return v1.Review{}, err
	}
	counts, err := r.demand(ctx, org)
	if err != nil {
		return v1.Review{}, err
	}
	w := waiting{demand: counts.claim(org, server), server: server, reported: true}
	item, err := r.detail(ctx, org, w)
	if err != nil {
		return v1.Review{}, err
	}
	if item.Refused, err = r.refused(ctx, org, server); err != nil {
		return v1.Review{}, err
	}
	w.reported = len(item.Reported) > 0
	err = r.view.Read(r.view.Now(), func(s *view.State) error {
		item.Kind = queueKind(s, org, w, r.view.Now())
		return nil
	})
	return item, err
}

func (r *Reviewer) refused(ctx context.Context, org string, server *trust.Server) ([]v1.ReportedFact, error) {
	rejected, err := r.store.ReportedFacts(ctx, org, server.ID, store.ReportRejected)
	if err != nil {
		return nil, err
	}
	approved, err := r.store.ReportedFacts(ctx, org, server.ID, store.ReportApproved)
	return withIDs(card.Union(rejected, withheld(server.Baseline(org), approved))), err
}

func (r *Reviewer) detail(ctx context.Context, org string, w waiting) (v1.Review, error) {
	item := v1.Review{Kind: w.kind, Asked: w.demand.Count, LastAskedAt: w.demand.LastAt}
	if w.server == nil {
		locator, _ := asked.LocatorOf(w.demand.Subject)
		item.Wanted = &locator
		return item, nil
	}
	err := r.view.Read(r.view.Now(), func(s *view.State) error {
		item.Server = new(browse.Describe(s, w.server, org, r.view.Now()))
		return nil
	})
	if err != nil {
		return item, err
	}
	if baseline := w.server.Baseline(org); baseline != nil {
		item.ReviewedTools = baseline.Coverage.Reported
	}
	if item.Server.Decision == trust.Allow {
		item.Unmet = w.demand.Unmet
	}
	if !w.reported {
		return item, nil
	}
	pending, err := r.store.ReportedFacts(ctx, org, w.server.ID, store.ReportPending)
	if err != nil || len(pending) == 0 {
		return item, err
	}
	approved, err := r.store.ReportedFacts(ctx, org, w.server.ID, store.ReportApproved)
	if err != nil {
		return item, err
	}
	_, content, err := r.store.Version(ctx, w.server.ID, w.server.Number)
	known := card.Union(content.Facts, approved)
	item.Reported = withIDs(pending)
	item.ReportedChanges = card.Diff(card.Surface{Facts: known}, card.Surface{Facts: card.Union(known, pending)})
	return item, err
}
