package review

import (
	"context"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Compared returns the owner's approval of a server that has its rulings attached, held
// against the server's surface. It is nil if there is none.
func Compared(ctx context.Context, db store.Queries, server *trust.Server, surface card.Surface) (*trust.Baseline, error) {
	candidate, err := newCandidates(db, server, surface).of(ctx, server.Owner)
	return candidate.Baseline, err
}

// Upgrade says what its owner's policy will do about a server's candidate.
func (w *Watcher) Upgrade(server *trust.Server, baseline *trust.Baseline) (upgrade trust.Upgrade) {
	now := w.view.Now()
	_ = w.view.Read(now, func(s *view.State) error { // a replica in doubt promises nothing
		upgrade = s.Catalog.Upgrade(server.Owner, server, baseline, now)
		return nil
	})
	return upgrade
}

// awaitsCheck reports whether a package's candidate must not be approved before the index
// is asked again. If nothing else is missing but its age, it has that done in time.
func (w *Watcher) awaitsCheck(tx *store.Tx, candidate trust.Candidate) bool {
	server, now := candidate.Server, w.view.Now()
	if server.Release == nil {
		return false
	}
	upgrade := w.Upgrade(server, candidate.Baseline)
	if upgrade.IsRipe(now) && server.JustConfirmed(now) {
		return false
	}
	if upgrade.Automatic && !upgrade.NeedsProbe && server.Watch.Problem == (card.Problem{}) {
		pkg, _ := launch.ParsePackage(server.Release.Package) // it has been found to be a candidate
		tx.CheckPackageBy(pkg.ID, upgrade.At)
	}
	return true
}
