// Package view keeps in memory the part of the database that decisions read.
//
// The view follows the database, and refuses to answer when it cannot tell that it
// is current. A write made through it returns once this replica decides by it.
package view

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

const (
	// maxDoubt is how long a replica decides without confirming that it is current.
	maxDoubt = 5 * time.Minute
	// pollInterval bounds the delay when a notification is lost.
	pollInterval = time.Second
	// maxSyncTime lets a full load finish, and ends a wait on a dead connection.
	maxSyncTime = 2 * time.Minute
)

// View keeps a [State] current. It is safe for concurrent use.
type View struct {
	store *store.Store
	now   func() time.Time
	log   *slog.Logger

	mu    sync.RWMutex
	state *State
	// writers counts the syncs that wait for the lock.
	writers atomic.Int32
	// changed is closed, and replaced, whenever the state's revision moves on.
	changed chan struct{}
	watches watches

	// urgent follows keys, tokens and revocations, and catalog all else. Only a reload
	// holds both, and it takes catalog first.
	urgent, catalog follower
}

var errNotCurrent = failure.New(failure.Unavailable, "this replica has not reached its database for %s, so it will not answer from memory", maxDoubt)

// New returns a view that answers once it has been synced.
func New(db *store.Store, now func() time.Time, log *slog.Logger, metrics promauto.Factory) *View {
	v := &View{store: db, now: now, log: log, state: newState(), changed: make(chan struct{})}
	v.urgent.turn, v.catalog.turn = make(chan struct{}, 1), make(chan struct{}, 1)
	metrics.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "carded_view_age_seconds", Help: "Time since this replica last confirmed that it is current.",
	}, func() float64 {
		if confirmed := v.confirmed(); !confirmed.IsZero() {
			return now().Sub(confirmed).Seconds()
		}
		return 0
	})
	return v
}

// Now returns the time by which the whole replica goes.
func (v *View) Now() time.Time { return v.now() }

// Changed returns a channel that closes at the next change which hosts care about.
// It may be called only inside [View.Read].
func (v *View) Changed() <-chan struct{} { return v.changed }

// Current fails if the view has not been confirmed for too long to decide by.
func (v *View) Current(now time.Time) error {
	if now.Sub(v.confirmed()) > maxDoubt {
		return errNotCurrent
	}
	return nil
}

// confirmed returns when both feeds were last known to be read to their ends, or the zero time.
func (v *View) confirmed() time.Time {
	urgent, catalog := v.urgent.confirmed.Load(), v.catalog.confirmed.Load()
	switch {
	case urgent == nil || catalog == nil:
		return time.Time{}
	case urgent.Before(*catalog):
		return *urgent
	}
	return *catalog
}

// Read calls do with the state, unless that is in doubt. What the state holds is
// never changed in place, so do may keep it.
func (v *View) Read(now time.Time, do func(*State) error) error {
	if err := v.Current(now); err != nil {
		return err
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	return do(v.state)
}

// Policy returns an organisation's policy as this replica last saw it.
func (v *View) Policy(org string) *trust.Policy {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.state.Catalog.Policy(org)
}

// Held reports whether this replica last saw the hold after a restore in force.
func (v *View) Held() bool {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.state.Catalog.Held()
}

// SigningKeys answers even in doubt, since public keys vouch for nothing.
func (v *View) SigningKeys() []store.SigningKey {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.state.Keys
}

// Scan calls visit with each server after a position, until that returns false.
func (v *View) Scan(ctx context.Context, now time.Time, after int64, visit func(*State, *trust.Server) bool) error {
	return v.InSteps(ctx, now, func(s *State) (done bool) {
		for server := range s.Catalog.Servers(after) {
			after = server.Position
			if !visit(s, server) {
				break
			}
			if v.Interrupted(ctx) {
				return false
			}
		}
		return true
	})
}

// InSteps does long work on the state. A sync that waits for the lock holds up
// every decision behind it, so step should return as soon as it is interrupted.
// It is then called again.
func (v *View) InSteps(ctx context.Context, now time.Time, step func(*State) (done bool)) (err error) {
	for done := false; !done && err == nil; {
		err = v.Read(now, func(s *State) error {
			done = step(s)
			return ctx.Err()
		})
	}
	return err
}

// Interrupted tells a step of [View.InSteps] to return.
func (v *View) Interrupted(ctx context.Context) bool { return v.writers.Load() > 0 || ctx.Err() != nil }
