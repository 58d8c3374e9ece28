// Package hold tells of, and ends, the hold that follows a restore which may have lost
// revocations.
package hold

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus/promauto"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/meter"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
)

// Hold is the registry's hold, whether or not it is in force.
type Hold struct {
	view *view.View
	gate *access.Gate
}

// New returns the hold of a loaded view, and warns if it is in force.
func New(v *view.View, gate *access.Gate, log *slog.Logger, metrics promauto.Factory) *Hold {
	if v.Held() {
		log.Warn("holding everything for review, since a restore may have lost revocations; repeat those, then run `carded release-hold`")
	}
	meter.Flag(metrics, "carded_held", "1 while everything is held for review after a restore.", v.Held)
	return &Hold{v, gate}
}

// InForce reports whether everything is held for review.
func (h *Hold) InForce() bool { return h.view.Held() }

// Release ends the hold on every replica. Without one it changes and records nothing.
func (h *Hold) Release(ctx context.Context, actor access.Actor, note string) (result v1.HoldRelease, err error) {
	if err := cmp.Or(h.gate.Enter(actor, access.Curate, view.Everyone), failure.CheckText("note", note, false)); err != nil {
		return result, err
	}
	err = h.view.Write(ctx, func(tx *store.Tx) (err error) {
		if result.Released, err = tx.ReleaseHold(ctx); err != nil || !result.Released {
			return err
		}
		return trail.Record(tx, h.view.Now(), actor, trail.Act{Action: "hold.released", Subject: "registry", Note: note}, result)
	})
	return result, err
}
