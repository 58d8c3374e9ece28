package registry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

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

// view keeps a state current.
type view struct {
	store *store.Store
	now   func() time.Time
	log   *slog.Logger

	mu    sync.RWMutex
	state *state
	// writing means that a sync waits for the lock.
	writing atomic.Bool
	// changed is closed, and replaced, whenever the state's revision moves on.
	changed chan struct{}
	// confirmed is when the last successful sync began.
	confirmed atomic.Pointer[time.Time]

	// syncing is a lock that a caller can give up waiting for.
	syncing chan struct{}
	cursor  store.Cursor
	// begun counts the syncs, and done is the number of the last that succeeded.
	begun atomic.Int64
	done  int64
}

var errNotCurrent = errorf(Unavailable, "this replica has not reached its database for %s, so it will not answer from memory", maxDoubt)

func (v *view) current(now time.Time) error {
	if confirmed := v.confirmed.Load(); confirmed == nil || now.Sub(*confirmed) > maxDoubt {
		return errNotCurrent
	}
	return nil
}

// read calls do with the state, unless that is in doubt. What the state holds is
// never changed in place, so do may keep it.
func (v *view) read(now time.Time, do func(*state) error) error {
	if err := v.current(now); err != nil {
		return err
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	return do(v.state)
}

// policy returns an organisation's policy as this replica last saw it.
func (v *view) policy(org string) *trust.Policy {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.state.catalog.Policy(org)
}

// signingKeys answers even in doubt, since public keys vouch for nothing.
func (v *view) signingKeys() []store.SigningKey {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.state.keys
}

// scan calls visit with each server after a position, until that returns false.
func (v *view) scan(ctx context.Context, now time.Time, after int64, visit func(*state, *trust.Server) bool) error {
	return v.inSteps(ctx, now, func(s *state) (done bool) {
		for server := range s.catalog.Servers(after) {
			if after = server.Position; !visit(s, server) {
				break
			}
			if v.interrupted(ctx) {
				return false
			}
		}
		return true
	})
}

// inSteps does long work on the state. A sync that waits for the lock holds up
// every decision behind it, so step should return as soon as it is interrupted.
// It is then called again.
func (v *view) inSteps(ctx context.Context, now time.Time, step func(*state) (done bool)) (err error) {
	for done := false; !done && err == nil; {
		err = v.read(now, func(s *state) error {
			done = step(s)
			return ctx.Err()
		})
	}
	return err
}

func (v *view) interrupted(ctx context.Context) bool { return v.writing.Load() || ctx.Err() != nil }

// change calls do with the state to itself.
func (v *view) change(do func()) {
	v.writing.Store(true)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.writing.Store(false)
	before := v.state.revision
	if do(); v.state.revision != before {
		close(v.changed)
		v.changed = make(chan struct{})
	}
}

// sync returns once the state holds every write that committed before the call.
// Callers that wait at the same time share one read of the database.
func (v *view) sync(ctx context.Context) error {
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
	if err := v.catchUp(ctx); err != nil {
		return fmt.Errorf("read changes: %w", err)
	}
	v.done = number
	v.confirmed.Store(&began)
	return nil
}

func (v *view) catchUp(ctx context.Context) error {
	if v.done == 0 {
		return v.reload(ctx)
	}
	changes, err := v.store.Changes(ctx, v.cursor)
	if errors.Is(err, store.ErrNewHistory) {
		return v.reload(ctx)
	} else if err != nil {
		return err
	}
	if v.cursor = changes.Cursor; !changes.IsEmpty() {
		v.change(func() { v.state.apply(changes) })
	}
	return nil
}

// reload builds a new state beside the old one, which decides until then.
func (v *view) reload(ctx context.Context) error {
	if err := v.store.Write(ctx, func(tx *store.Tx) error { return tx.RaiseSequenceFloor(ctx) }); err != nil {
		return err
	}
	changes, err := v.store.Changes(ctx, store.Cursor{})
	if err != nil {
		return err
	}
	fresh := newState(v.state.open, v.state.revision)
	fresh.apply(changes)
	v.change(func() { v.state = fresh })
	v.cursor = changes.Cursor
	return nil
}

// follow syncs on every notification and at every poll, until the context ends.
func (v *view) follow(ctx context.Context) {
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
			pause(ctx, pollInterval)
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
		err := v.sync(attempt)
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			v.log.Error("cannot follow the database; deciding from memory for now", "error", err, "for", maxDoubt)
		} else if err == nil && failing {
			v.log.Info("following the database again")
		}
		failing = err != nil
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
