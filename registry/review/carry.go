package review

import (
	"context"
	"fmt"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Carry moves approvals over to stored versions that say more of the same releases. The
// map gives each such version by the number of the one that was approved. The server is
// locked, and has its rulings attached as they are stored.
//
// Nobody approves anything anew: giver, time, terms, retirements and all that is allowed
// stay as they are, and so does a rejection.
func (w *Watcher) Carry(ctx context.Context, tx *store.Tx, by access.Actor, server *trust.Server, onto map[int]store.NewVersion) error {
	baseline := *server.Baseline(server.Owner)
	baseline.Coverage.Earlier, baseline.Coverage.KeepsRefusal = slices.Clone(baseline.Coverage.Earlier), server.TurnedDown(server.Owner)
	// Each earlier release gets a ruling too, which keeps its version from being thinned.
	for i, release := range slices.Backward(baseline.Coverage.Earlier) {
		version, moves := onto[release.Number]
		if !moves {
			continue
		}
		release.Coverage.KeepsRefusal = baseline.Coverage.KeepsRefusal
		if err := w.carry(ctx, tx, by, &release.Ruling, &release.Coverage, version); err != nil {
			return err
		}
		release.State = trust.ReleaseState(version.Content)
		baseline.Coverage.Earlier[i] = release
	}
	if version, moves := onto[baseline.Number]; moves {
		return w.carry(ctx, tx, by, &baseline.Ruling, &baseline.Coverage, version)
	}
	// Only the last approval counts, so it must be the baseline's, and hold the others.
	w.restate(tx, &baseline.Ruling, baseline.Coverage)
	return nil
}

// carry changes an approval to be of another version, and stores and records that.
func (w *Watcher) carry(ctx context.Context, tx *store.Tx, by access.Actor, ruling *trust.Ruling, coverage *trust.Coverage, version store.NewVersion) error {
	surface := version.Content
	note := fmt.Sprintf("The approval %s of %s now holds what the index says of that release. Nobody approved anything new.", ruling.ID, surface.Release.Package)
	ruling.Number, ruling.Digest, coverage.Signatures = version.Number, version.Digest, surface.Signatures
	w.restate(tx, ruling, *coverage)
	act := trail.Act{Org: ruling.Org, Action: "approval.carried", Subject: ruling.ServerID, Note: note}
	if err := trail.Record(tx, ruling.CarriedAt, by, act, rulingDetail{Ruling: *ruling, Name: surface.Name, Version: surface.Version}); err != nil {
		return err
	}
	if surface.Signatures.Overall().Status != card.Invalid {
		return nil
	}
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	return w.announceInvalidSignature(ctx, tx, &trust.Server{ID: ruling.ServerID, State: trust.ReleaseState(surface)}, &trust.Baseline{Ruling: *ruling})
}

// restate stores an approval again, and gives it the id that it then has.
func (w *Watcher) restate(tx *store.Tx, ruling *trust.Ruling, coverage trust.Coverage) {
	from := ruling.ID
	ruling.ID, ruling.CarriedAt = ids.New("apr"), w.view.Now()
	tx.CarryRuling(from, *ruling, coverage)
}
