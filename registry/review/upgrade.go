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

// releaseWarnings says what is in doubt about the release that a server lists.
func releaseWarnings(catalog *trust.Catalog, server *trust.Server) (warnings []string) {
	switch {
	case server.Watch.Gone:
		warnings = append(warnings, "The index does not offer this release now. A guard may pin to it, and then fail to install it.")
	case server.Watch.Checked && server.Release == nil && server.Watch.Problem != card.Problem{}:
		warnings = append(warnings, "The release could not be read, so its bytes, provenance, scripts and dependencies are not known. An approval covers whatever the index first says of them.")
	}
	if catalog.MayListMalware(server) {
		warnings = append(warnings, "A report of malware names this package, and its versions cannot be read.")
	}
	return warnings
}
