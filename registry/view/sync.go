package view

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/carded-mcp/carded/store"
)

// follower reads one feed.
type follower struct {
	// turn is a lock that a caller can give up waiting for. It guards cursor and done.
	turn   chan struct{}
	cursor store.Cursor
	// begun counts the syncs, and done is the number of the last that succeeded.
	begun atomic.Int64
	done  int64
	// confirmed is when that one began.
	confirmed atomic.Pointer[time.Time]
}

func (f *follower) lock(ctx context.Context) error {
	select {
	case f.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("wait for changes: %w", ctx.Err())
	}
}

func (f *follower) unlock() { <-f.turn }

// sync returns once a load that began after the call has succeeded. Callers that wait at
// the same time share one.
func (f *follower) sync(ctx context.Context, now func() time.Time, load func(context.Context) error) error {
	needed := f.begun.Load() + 1
	if err := f.lock(ctx); err != nil {
		return err
	}
	defer f.unlock()
	if f.done >= needed {
		return nil
	}
	number, began := f.begun.Add(1), now()
	if err := load(ctx); err != nil {
		return fmt.Errorf("read changes: %w", err)
	}
	f.done = number
	f.confirmed.Store(&began)
	return nil
}

// change calls do with the state to itself.
func (v *View) change(do func()) {
	v.writers.Add(1)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.writers.Add(-1)
	before := v.state.revision
	do()
	v.watches.tell(v.state.stirred)
	v.state.stirred = nil
	if v.state.revision != before {
		close(v.changed)
		v.changed = make(chan struct{})
	}
}

// Sync returns once the state holds every write that committed before the call.
func (v *View) Sync(ctx context.Context) error {
	if err := v.syncCatalog(ctx); err != nil {
		return err
	}
	return v.syncUrgent(ctx)
}

func (v *View) syncCatalog(ctx context.Context) error {
	return v.catalog.sync(ctx, v.now, v.loadCatalog)
}

// syncUrgent waits for the catalog only if the whole state must be loaded again.
func (v *View) syncUrgent(ctx context.Context) error {
	err := v.urgent.sync(ctx, v.now, v.loadUrgent)
	if errors.Is(err, store.ErrNewHistory) {
		if err = v.syncCatalog(ctx); err == nil {
			err = v.urgent.sync(ctx, v.now, v.loadUrgent)
		}
	}
	return err
}

func (v *View) loadUrgent(ctx context.Context) error {
	changes, err := v.store.UrgentChanges(ctx, v.urgent.cursor)
	if err != nil {
		return err
	}
	v.urgent.cursor = changes.Cursor
	if !changes.IsEmpty() {
		v.change(func() { v.state.applyUrgent(changes) })
	}
	return nil
}

// reload builds a new state beside the old one, which decides until then.
func (v *View) reload(ctx context.Context) error {
	if err := v.store.Write(ctx, func(tx *store.Tx) error { return tx.RaiseSequenceFloor(ctx) }); err != nil {
		return err
	}
	fresh := newState()
	update, err := v.readCatalog(ctx, store.Cursor{}, fresh)
	if err != nil {
		return err
	}
	fresh.applyAdvisories(update.advisories)
	fresh.applyCatalog(update.organizations, update.servers)
	fresh.touchJudging(update.advisories)

	if err := v.urgent.lock(ctx); err != nil {
		return err
	}
	defer v.urgent.unlock()
	urgent, err := v.store.UrgentChanges(ctx, store.Cursor{})
	if err != nil {
		return err
	}
	fresh.applyUrgent(urgent)
	v.change(func() {
		fresh.follow(v.state)
		v.state = fresh
	})
	v.catalog.cursor, v.urgent.cursor = update.cursor, urgent.Cursor
	return nil
}
