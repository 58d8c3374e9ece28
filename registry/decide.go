package registry

import (
	"context"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Decide says whether a host of the organisation may connect. It reads memory
// alone. Of the question it keeps only what [trust.Question.Wanted] allows.
func (r *Registry) Decide(actor Actor, org string, asked trust.Way) (trust.Decision, error) {
	decision, _, err := r.decide(actor, org, asked, nil)
	return decision, err
}

// decide answers a question with, if seen is not nil, what a host saw. It also
// returns what of that is not approved.
func (r *Registry) decide(actor Actor, org string, asked trust.Way, seen card.Facts) (decision trust.Decision, unseen card.Facts, err error) {
	question, unreadable := asked.Question()
	now := r.now()
	err = r.view.read(now, func(s *state) error {
		switch err := s.enter(actor, consult, org); {
		case err != nil:
			return err
		case unreadable != nil:
			return invalid(unreadable)
		case seen == nil:
			decision = s.catalog.Decide(org, question, now)
		default:
			decision, unseen = s.catalog.DecideOnReport(org, question, seen, now)
		}
		return nil
	})
	if err == nil {
		r.metrics.decided(decision)
		r.usage.asked(org, question, decision, now)
	}
	return decision, unseen, err
}

// Limits on the reported facts that wait for review, for one server of one
// organisation. Past them a report is still answered, but no more is kept.
const (
	maxPendingFacts = 5000
	maxPendingBytes = card.MaxDocumentBytes
)

// Report answers a host that says what a server showed it. What is new in that
// joins the organisation's queue, and changes no other answer until an admin
// approves it.
func (r *Registry) Report(ctx context.Context, actor Actor, org string, report trust.HostReport) (trust.Decision, error) {
	if err := r.enterOrg(actor, consult, org); err != nil {
		return trust.Decision{}, err
	}
	seen, err := report.Facts()
	if err != nil {
		return trust.Decision{}, errorf(Invalid, "the report cannot be read: %v", err)
	}
	decision, unseen, err := r.decide(actor, org, report.Way(), append(card.Facts{}, seen...))
	if err != nil || len(unseen) == 0 {
		return decision, err
	}
	// Most reports repeat an earlier one, and those need no lock.
	if fresh, err := unrecorded(ctx, r.store.Queries, org, decision.ServerID, unseen); err != nil || len(fresh) == 0 {
		return decision, err
	}
	return decision, r.store.Write(ctx, func(tx *store.Tx) error {
		if _, err := tx.LockServers(ctx, decision.ServerID); err != nil {
			return err
		}
		fresh, err := unrecorded(ctx, tx.Queries, org, decision.ServerID, unseen)
		for _, fact := range fresh {
			tx.AddReportedFact(org, decision.ServerID, fact, actor.Name, r.now())
		}
		return err
	})
}

// unrecorded returns those of the facts that are not stored, as far as there is room.
func unrecorded(ctx context.Context, db store.Queries, org, serverID string, facts card.Facts) (card.Facts, error) {
	ledger, err := db.ReportLedger(ctx, org, serverID)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(facts), func(fact card.Fact) bool {
		if _, known := ledger.Known[fact.ID()]; known {
			return true
		}
		ledger.PendingFacts++
		ledger.PendingBytes += len(fact.Value)
		return ledger.PendingFacts > maxPendingFacts || ledger.PendingBytes > maxPendingBytes
	}), nil
}
