package review

import (
	"context"
	"crypto/sha256"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/alert"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// announceInvalidSignature alerts an organisation once for each version, however
// often its signature fails and recovers.
func (w *Watcher) announceInvalidSignature(ctx context.Context, tx *store.Tx, server *trust.Server, baseline *trust.Baseline) error {
	if isNew, err := tx.NoteInvalidSignature(ctx, baseline.ID, server.Digest); err != nil || !isNew {
		return err
	}
	return w.alerts.Announce(ctx, tx, baseline.Org, v1.EventSignatureInvalid, alert.InvalidSignature(server))
}

// announceGrowth alerts an organisation once to each change by which a server has
// outgrown its approval, however often that is seen.
func (w *Watcher) announceGrowth(ctx context.Context, tx *store.Tx, server *trust.Server, facts card.Facts, baseline *trust.Baseline) error {
	growth := slices.DeleteFunc(slices.Clone(w.view.Policy(baseline.Org).Changes(baseline, server)), func(c card.Change) bool {
		// An invalid signature is a dropped one too, and has an alert of its own.
		return c.Effect != card.Expands || c.Rule == card.RuleSignatureDropped && server.Signature.Status == card.Invalid
	})
	if len(growth) == 0 {
		return nil
	}
	if isNew, err := w.noteGrowth(ctx, tx, server, baseline, growth); err != nil || !isNew {
		return err
	}
	grew := alert.Growth(server, explained(growth, facts))
	grew.MoreChanges += baseline.MoreChanges
	return w.alerts.Announce(ctx, tx, baseline.Org, v1.EventServerGrew, grew)
}

// noteGrowth records changes, and reports whether any is news. A changed text may hold a
// time or a nonce, so a change is known by its rule and subject. A flapping server may have
// new subjects at every crawl, so there only the first change under each rule is news.
func (w *Watcher) noteGrowth(ctx context.Context, tx *store.Tx, server *trust.Server, baseline *trust.Baseline, growth card.Changes) (bool, error) {
	bySubject := func(c card.Change) card.Fingerprint { return sha256.Sum256([]byte(string(c.Rule) + " " + c.Subject)) }
	if !server.Churn.Flapping() {
		return tx.NoteGrowth(ctx, baseline.ID, paging.Map(growth, bySubject), w.view.Now())
	}
	if known, err := tx.KnowsGrowth(ctx, baseline.ID, paging.Map(growth, bySubject)); err != nil || known {
		return false, err
	}
	return tx.NoteGrowth(ctx, baseline.ID, paging.Map(growth, func(c card.Change) card.Fingerprint { return sha256.Sum256([]byte(c.Rule)) }), w.view.Now())
}

// AnnounceReport alerts an organisation to facts that one of its hosts is the first to
// report, in the transaction that stores them. A server without an approval raises none:
// it is not allowed, and waits in the queue as it is.
func (w *Watcher) AnnounceReport(ctx context.Context, tx *store.Tx, org string, server *trust.Server, facts card.Facts) error {
	m, err := loadOne(ctx, tx.Queries, org, server)
	if err != nil || m.baseline() == nil {
		return err
	}
	growth := slices.DeleteFunc(m.explainReported(facts), func(c v1.ReviewChange) bool { return c.Effect != card.Expands })
	if len(growth) == 0 {
		return nil
	}
	return w.alerts.Announce(ctx, tx, org, v1.EventServerGrew, alert.ReportedGrowth(server, growth))
}
