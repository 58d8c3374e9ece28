package review

import (
	"context"
	"maps"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/alert"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Watcher gives a server that has changed what follows without a person: an
// automatic approval, or an alert.
type Watcher struct {
	store   *store.Store
	view    *view.View
	alerts  *alert.Alerts
	advisor Advisor
}

// NewWatcher returns a watcher that announces growth through alerts.
func NewWatcher(db *store.Store, v *view.View, alerts *alert.Alerts, advisor Advisor) *Watcher {
	return &Watcher{db, v, alerts, advisor}
}

// Update is a server, locked by a transaction, that may need an answer from the
// organisations which know it: an automatic approval, or an alert.
type Update struct {
	Before, After *trust.Server
	Surface       card.Surface
}

// React gives updated servers what follows from their change, in the transaction
// that stores it.
func (w *Watcher) React(ctx context.Context, tx *store.Tx, updates []Update) error {
	var known []*trust.Server
	for _, u := range updates {
		if u.Before.Number > 0 {
			known = append(known, u.After)
		}
	}
	if err := tx.AttachRulings(ctx, known...); err != nil {
		return err
	}
	for _, u := range updates {
		if err := w.reactTo(ctx, tx, u); err != nil {
			return err
		}
	}
	return nil
}

// reactTo also stores the comparisons that it has made, so that no replica makes them again.
func (w *Watcher) reactTo(ctx context.Context, tx *store.Tx, u Update) error {
	approvers, all := w.approvers(u.After), newCandidates(tx.Queries, u.After, u.Surface)
	orgs := slices.Collect(maps.Keys(approvers))
	for _, baseline := range u.After.Baselines {
		orgs = append(orgs, baseline.Org)
	}
	slices.Sort(orgs)
	for _, org := range slices.Compact(orgs) {
		candidate, err := all.of(ctx, org)
		if err == nil {
			err = w.reactFor(ctx, tx, org, u, candidate, approvers[org])
		}
		if err != nil {
			return err
		}
	}
	if len(u.After.Baselines) == 0 || u.After.Equal(u.Before.State) {
		return nil
	}
	tx.ForgetComparisons(u.After.ID)
	return tx.PutComparisons(all.comparisons)
}

func (w *Watcher) reactFor(ctx context.Context, tx *store.Tx, org string, u Update, candidate trust.Candidate, by approver) error {
	if by.policy != nil && !w.awaitsCheck(tx, candidate) {
		if approved, err := w.autoApprove(ctx, tx, org, candidate, by); approved || err != nil {
			return err
		}
	}
	if candidate.Baseline == nil {
		return nil
	}
	if u.After.Signature.Status == card.Invalid && u.Before.Signature.Status != card.Invalid {
		if err := w.announceInvalidSignature(ctx, tx, u.After, candidate.Baseline); err != nil {
			return err
		}
	}
	switch {
	case u.After.Source == trust.SourceAdmin && u.After.Digest == u.Before.Digest:
		return nil // it has not grown, even if its approval has come to hold more
	case u.After.HasCandidate(candidate.Baseline):
		return w.announceCandidate(ctx, tx, u.After, candidate.Baseline)
	}
	return w.announceGrowth(ctx, tx, u.After, u.Surface.Facts, candidate.Baseline)
}
