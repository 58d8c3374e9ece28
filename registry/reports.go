package registry

import (
	"context"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// What one token's reports may leave waiting for review. Each token has its own
// room, so a host that floods crowds out no other.
var (
	roomPerServer = store.Backlog{Facts: 2000, Bytes: 4 << 20}
	roomInAll     = store.Backlog{Facts: 20_000, Bytes: 32 << 20}
)

// Report answers a host that says what a server showed it. What is new in that
// joins the organisation's queue, and changes no other answer until an admin
// approves it.
func (r *Registry) Report(ctx context.Context, actor Actor, org string, report trust.HostReport) (decision trust.Decision, err error) {
	if err := r.enterOrg(actor, consult, org); err != nil {
		return decision, err
	}
	question, err := report.Way().Question()
	if err != nil {
		return decision, invalid(err)
	}
	seen, err := report.Facts()
	if err != nil {
		return decision, errorf(Invalid, "the report cannot be read: %v", err)
	}
	now, news := r.now(), sighting{org: org, tokenID: actor.TokenID}
	err = r.view.read(now, func(s *state) error {
		decision, news.facts = s.catalog.DecideOnReport(org, question, seen, now)
		news.server = s.catalog.Server(decision.ServerID)
		return nil
	})
	if err != nil {
		return decision, err
	}
	overflow, err := r.keepSighting(ctx, news)
	if err != nil {
		return trust.Decision{}, err
	}
	unmet := unmetBy(decision)
	if overflow {
		unmet = trust.ReasonReported // the server joins the queue even without the facts
	}
	r.metrics.decided(decision)
	r.usage.asked(org, question, decision, unmet, now)
	return decision, nil
}

// sighting is what a host saw of a server beyond its organisation's approval.
type sighting struct {
	org, tokenID string
	server       *trust.Server
	facts        card.Facts
}

// keepSighting stores the facts that are new, and reports whether some found no room.
func (r *Registry) keepSighting(ctx context.Context, s sighting) (overflow bool, err error) {
	if len(s.facts) == 0 {
		return false, nil
	}
	// Most reports repeat an earlier one, and those need no lock. Nor does a flood.
	if s.facts, err = r.store.UnreportedFacts(ctx, s.org, s.server.ID, s.facts); err != nil || len(s.facts) == 0 {
		return false, err
	}
	// What a crawl has found too is reviewed with its version.
	_, crawled, err := r.store.Version(ctx, s.server.ID, s.server.Number)
	if s.facts = slices.DeleteFunc(s.facts, crawled.Facts.Contains); err != nil || len(s.facts) == 0 {
		return false, err
	}
	kept, err := s.fitting(ctx, r.store.Queries)
	if err != nil || len(kept) == 0 {
		return true, err
	}
	err = r.store.Write(ctx, func(tx *store.Tx) (err error) {
		if _, err := tx.LockServers(ctx, s.server.ID); err != nil {
			return err
		}
		if s.facts, err = tx.UnreportedFacts(ctx, s.org, s.server.ID, s.facts); err != nil {
			return err
		}
		kept, err = s.fitting(ctx, tx.Queries)
		for _, fact := range kept {
			tx.AddReportedFact(s.org, s.server.ID, fact, s.tokenID, r.now())
		}
		return err
	})
	return len(kept) < len(s.facts), err
}

// fitting returns those of the facts that the token still has room for.
func (s sighting) fitting(ctx context.Context, db store.Queries) (kept card.Facts, err error) {
	one, all, err := db.ReportBacklog(ctx, s.org, s.server.ID, s.tokenID)
	if err != nil {
		return nil, err
	}
	facts := min(roomPerServer.Facts-one.Facts, roomInAll.Facts-all.Facts)
	bytes := min(roomPerServer.Bytes-one.Bytes, roomInAll.Bytes-all.Bytes)
	for _, fact := range s.facts {
		if size := len(fact.Key) + len(fact.Value); len(kept) < facts && size <= bytes {
			kept, bytes = append(kept, fact), bytes-size
		}
	}
	return kept, nil
}
