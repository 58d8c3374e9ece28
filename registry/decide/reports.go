package decide

import (
	"context"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/asked"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// What one token's reports may leave waiting for review. Each token has its own
// room, so a host that floods crowds out no other.
var (
	roomPerServer = store.Backlog{Facts: 2000, Bytes: 4 << 20}
	roomInAll     = store.Backlog{Facts: 20_000, Bytes: 32 << 20}
)

// maxAlerts is how many of one token's reports about one server raise an alert while
// they wait for review. A text with a nonce in it is new in every report.
const maxAlerts = 10

// Report answers a host that says what a server showed it. What is new in that
// joins the organisation's queue, and changes no other answer until an admin
// approves it.
func (d *Decider) Report(ctx context.Context, actor access.Actor, org string, report trust.HostReport) (decision trust.Decision, err error) {
	if err := d.gate.EnterOrg(actor, access.Consult, org); err != nil {
		return decision, err
	}
	question, err := report.Locator().Question()
	if err != nil {
		return decision, failure.BadInput(err)
	}
	seen, err := report.Facts()
	if err != nil {
		return decision, failure.New(failure.Invalid, "the report cannot be read: %v", err)
	}
	now, news := d.view.Now(), newFacts{org: org, tokenID: actor.TokenID}
	err = d.view.Read(now, func(s *view.State) error {
		decision, news.facts = s.Catalog.DecideOnReport(org, question, seen, now)
		news.server = s.Catalog.Server(decision.ServerID)
		return nil
	})
	if err != nil {
		return decision, err
	}
	overflow, err := d.keep(ctx, news)
	if err != nil {
		return trust.Decision{}, err
	}
	unmet := asked.UnmetBy(decision)
	if overflow {
		unmet = trust.ReasonReported // the server joins the queue even without the facts
	}
	d.count(decision)
	d.asked.Count(org, question, decision, unmet, now)
	return decision, nil
}

// newFacts are what a host saw of a server beyond its organisation's approval.
type newFacts struct {
	org, tokenID string
	server       *trust.Server
	facts        card.Facts
}

// keep stores and announces the facts that are new, and reports whether some found no room.
func (d *Decider) keep(ctx context.Context, n newFacts) (overflow bool, err error) {
	if len(n.facts) == 0 {
		return false, nil
	}
	// Most reports repeat an earlier one, and those need no lock. Nor does a flood.
	if n.facts, err = d.store.UnreportedFacts(ctx, n.org, n.server.ID, n.facts); err != nil || len(n.facts) == 0 {
		return false, err
	}
	// What a crawl has found too is reviewed with its version.
	_, crawled, err := d.store.Version(ctx, n.server.ID, n.server.Number)
	n.facts = slices.DeleteFunc(n.facts, crawled.Facts.Contains)
	if err != nil || len(n.facts) == 0 {
		return false, err
	}
	kept, err := n.fitting(ctx, d.store.Queries)
	if err != nil || len(kept) == 0 {
		return true, err
	}
	err = d.store.Write(ctx, func(tx *store.Tx) (err error) {
		locked, err := tx.LockServers(ctx, n.server.ID)
		if err != nil || len(locked) == 0 {
			return err
		}
		if n.facts, err = tx.UnreportedFacts(ctx, n.org, n.server.ID, n.facts); err != nil {
			return err
		}
		if kept, err = n.fitting(ctx, tx.Queries); err != nil || len(kept) == 0 {
			return err
		}
		earlier, err := tx.PendingReports(ctx, n.org, n.server.ID, n.tokenID)
		if err != nil {
			return err
		}
		now := d.view.Now()
		for _, fact := range kept {
			tx.AddReportedFact(n.org, n.server.ID, fact, n.tokenID, now)
		}
		if earlier >= maxAlerts {
			return nil
		}
		return d.announcer.AnnounceReport(ctx, tx, n.org, locked[0], kept)
	})
	return len(kept) < len(n.facts), err
}

// fitting returns those of the facts that the token still has room for.
func (n newFacts) fitting(ctx context.Context, db store.Queries) (kept card.Facts, err error) {
	one, all, err := db.ReportBacklog(ctx, n.org, n.server.ID, n.tokenID)
	if err != nil {
		return nil, err
	}
	facts := min(roomPerServer.Facts-one.Facts, roomInAll.Facts-all.Facts)
	bytes := min(roomPerServer.Bytes-one.Bytes, roomInAll.Bytes-all.Bytes)
	for _, fact := range n.facts {
		if size := len(fact.Key) + len(fact.Value); len(kept) < facts && size <= bytes {
			kept, bytes = append(kept, fact), bytes-size
		}
	}
	return kept, nil
}
