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
	store  *store.Store
	view   *view.View
	alerts *alert.Alerts
}

// NewWatcher returns a watcher that announces growth through alerts.
func NewWatcher(db *store.Store, v *view.View, alerts *alert.Alerts) *Watcher {
	return &Watcher{db, v, alerts}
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
		approvers := w.approvers(u.After)
		orgs := slices.Collect(maps.Keys(approvers))
		for _, baseline := range u.After.Baselines {
			orgs = append(orgs, baseline.Org)
		}
		slices.Sort(orgs)
		for _, org := range slices.Compact(orgs) {
			if err := w.reactFor(ctx, tx, org, u, approvers[org]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Watcher) reactFor(ctx context.Context, tx *store.Tx, org string, u Update, by approver) error {
	candidate, err := candidateOf(ctx, tx.Queries, org, u.After, u.Surface)
	if err != nil {
		return err
	}
	if by.policy != nil {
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
	return w.announceGrowth(ctx, tx, u.After, u.Surface.Facts, candidate.Baseline)
}

// candidateOf holds a server against an organisation's approval of it.
func candidateOf(ctx context.Context, db store.Queries, org string, server *trust.Server, content card.Surface) (trust.Candidate, error) {
	candidate := trust.Candidate{Server: server, Facts: content.Facts}
	if baseline := server.Baseline(org); baseline != nil {
		_, approved, err := db.Version(ctx, server.ID, baseline.Number)
		if err != nil {
			return candidate, err
		}
		compared := *baseline
		compared.Compare(approved, content, server)
		candidate.Baseline, candidate.Approved = &compared, approved.Facts
	}
	return candidate, nil
}
