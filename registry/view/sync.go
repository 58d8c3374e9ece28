package view

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/carded-mcp/carded/internal/wait"
	"github.com/carded-mcp/carded/store"
)

// change calls do with the state to itself.
func (v *View) change(do func()) {
	v.writing.Store(true)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.writing.Store(false)
	before := v.state.revision
	do()
	if v.state.revision != before {
		close(v.changed)
		v.changed = make(chan struct{})
	}
}

// Sync returns once the state holds every write that committed before the call.
// Callers that wait at the same time share one read of the database.
func (v *View) Sync(ctx context.Context) error {
	needed := v.begun.Load() + 1
	select {
	case v.syncing <- struct{}{}:
		defer func() { <-v.syncing }()
	case <-ctx.Done():
		return fmt.Errorf("wait for changes: %w", ctx.Err())
	}
	if v.done >= needed {
		return nil
	}
	number, began := v.begun.Add(1), v.now()
	if err := v.loadChanges(ctx); err != nil {
		return fmt.Errorf("read changes: %w", err)
	}
	v.done = number
	v.confirmed.Store(&began)
	return nil
}

func (v *View) loadChanges(ctx context.Context) error {
	if v.done == 0 {
		return v.reload(ctx)
	}
	changes, err := v.store.Changes(ctx, v.cursor)
	if errors.Is(err, store.ErrNewHistory) {
		return v.reload(ctx)
	} else if err != nil {
		return err
	}
	v.cursor = changes.Cursor
	if !changes.IsEmpty() {
		v.change(func() { v.state.apply(changes) })
	}
	return nil
}

// reload builds a new state beside the old one, which decides until then.
func (v *View) reload(ctx context.Context) error {
	if err := v.store.Write(ctx, func(tx *store.Tx) error { return tx.RaiseSequenceFloor(ctx) }); err != nil {
		return err
	}
	changes, err := v.store.Changes(ctx, store.Cursor{})
	if err != nil {
		return err
	}
	fresh := newState(v.state.revision)
	fresh.apply(changes)
	v.change(func() { v.state = fresh })
	v.cursor = changes.Cursor
	return nil
}

// Follow syncs on every notification and at every poll, until the context ends.
func (v *View) Follow(ctx context.Context) {
	woken := make(chan struct{}, 1)
	var listener sync.WaitGroup
	defer listener.Wait()
	listener.Go(func() {
		for ctx.Err() == nil {
			err := v.store.Listen(ctx, func() {
				select {
				case woken <- struct{}{}:
				default:
				}
			})
			v.log.Debug("not listening for changes", "error", err)
			wait.Sleep(ctx, pollInterval)
		}
	})

	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-woken:
		case <-poll.C:
		}
		attempt, cancel := context.WithTimeout(ctx, maxSyncTime)
		err := v.Sync(attempt)
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			v.log.Error("cannot follow the database; deciding from memory for now", "error", err, "for", maxDoubt)
		} else if err == nil && failing {
			v.log.Info("following the database again")
		}
		failing = err != nil
	}
}
