package review

import (
	"context"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// candidates holds one server against organisations' approvals of it. It reads each
// approved version once and makes each diff once, however many of them there are.
type candidates struct {
	db      store.Queries
	server  *trust.Server
	content card.Surface

	approved    map[int]card.Surface // by number
	comparisons map[store.ComparisonKey]trust.Comparison
}

func newCandidates(db store.Queries, server *trust.Server, content card.Surface) *candidates {
	return &candidates{db, server, content, map[int]card.Surface{server.Number: content}, map[store.ComparisonKey]trust.Comparison{}}
}

// of returns the server as a candidate in one organisation, with the gravest changes in full.
func (all *candidates) of(ctx context.Context, org string) (candidate trust.Candidate, err error) {
	candidate = trust.Candidate{Server: all.server, Facts: all.content.Facts}
	if all.server.Baseline(org) == nil {
		return candidate, nil
	}
	baseline := *all.server.Baseline(org)
	approved, read := all.approved[baseline.Number]
	if !read {
		if _, approved, err = all.db.Version(ctx, all.server.ID, baseline.Number); err != nil {
			return candidate, err
		}
		all.approved[baseline.Number] = approved
	}
	if baseline.NeedsFacts(all.server) {
		key := store.KeyOf(&baseline, all.server)
		comparison, made := all.comparisons[key]
		if !made {
			comparison = baseline.NewComparison(approved, all.content, all.server)
			comparison.Changes, comparison.MoreChanges = comparison.Changes.Gravest()
			all.comparisons[key] = comparison
		}
		baseline.Apply(comparison, all.server)
	}
	candidate.Baseline, candidate.Approved = &baseline, approved.Facts
	return candidate, nil
}
