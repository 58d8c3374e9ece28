// Package inventory knows which device ran which release, in which host and when.
//
// Guards and audits report to it, and only admins read it. No decision rests on it.
package inventory

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/wait"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
)

// DefaultMemory is how long a sighting is kept after it was last seen.
const DefaultMemory = 90 * 24 * time.Hour

// silence is how long a guard goes unheard before its server no longer counts as running.
const silence = 2*v1.SightingInterval + 5*time.Minute

// Inventory takes reports, and answers admins.
type Inventory struct {
	store  *store.Store
	view   *view.View
	gate   *access.Gate
	log    *slog.Logger
	memory time.Duration

	// waiting holds the reports for the next write, and stopped is closed when there will be none.
	waiting chan *report
	stopped chan struct{}
}

// New returns an inventory, which stores nothing until [Inventory.Write] runs. A memory of zero is the default.
func New(db *store.Store, v *view.View, gate *access.Gate, memory time.Duration, log *slog.Logger) *Inventory {
	return &Inventory{
		store: db, view: v, gate: gate, log: log, memory: cmp.Or(memory, DefaultMemory),
		waiting: make(chan *report, maxWaiting), stopped: make(chan struct{}),
	}
}

// horizon is the time before which all is forgotten, whether or not it is deleted yet.
func (inv *Inventory) horizon() time.Time { return inv.view.Now().Add(-inv.memory) }

// Forget deletes old sightings every hour, until the context ends.
func (inv *Inventory) Forget(ctx context.Context) {
	for ctx.Err() == nil {
		if err := inv.store.ForgetSightings(ctx, inv.memory); err != nil && ctx.Err() == nil {
			inv.log.Warn("cannot delete old sightings", "error", err)
		}
		wait.Sleep(ctx, time.Hour)
	}
}
