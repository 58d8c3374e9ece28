package review

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/alert"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// announceCandidate alerts an organisation once to a package's candidate, and once more if
// a later probe shows growth. Other bytes make another candidate. The transaction must
// have flushed the server's version.
func (w *Watcher) announceCandidate(ctx context.Context, tx *store.Tx, server *trust.Server, baseline *trust.Baseline) error {
	m, err := loadOne(ctx, tx.Queries, baseline.Org, server)
	if err != nil {
		return err
	}
	growth := slices.DeleteFunc(m.draft(nil, trust.Terms{}, w.view.Now()).changes(w.view.Policy(m.org)), func(c v1.ReviewChange) bool {
		return c.Effect != card.Expands || c.Kind == card.KindToolList && !server.ToolsKnown // nobody has looked yet
	})
	isFirst, err := w.noteCandidate(ctx, tx, server, baseline, "listed")
	isNews := isFirst
	if err == nil && slices.ContainsFunc(growth, func(c v1.ReviewChange) bool { return c.Sources.Has(card.Reported) }) {
		isNews, err = w.noteCandidate(ctx, tx, server, baseline, "grown")
	}
	if err != nil || !isNews {
		return err
	}
	draw := alert.ProbedCandidate
	if isFirst {
		draw = alert.Candidate
	}
	return w.alerts.Announce(ctx, tx, m.org, v1.EventReleaseCandidate, draw(server, w.Upgrade(server, baseline), growth))
}

// noteCandidate records one step of a candidate, and reports whether that is new.
func (w *Watcher) noteCandidate(ctx context.Context, tx *store.Tx, server *trust.Server, baseline *trust.Baseline, step string) (bool, error) {
	key := sha256.Sum256(fmt.Append(nil, step, server.Release.Package, server.Release.Content))
	return tx.NoteGrowth(ctx, baseline.ID, []card.Fingerprint{key}, w.view.Now())
}
