package journal

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/carded-mcp/carded/store"
)

const (
	// pollInterval bounds how late the writes of other replicas reach the file.
	pollInterval = time.Second
	// patience ends a wait on a dead connection, and still lets the whole journal be read.
	patience = 30 * time.Second
	// farewell is how long a replica that stops waits for its last reading.
	farewell = 3 * time.Second
)

// A Keeper copies the database's journal to a file, as it changes.
type Keeper struct {
	store *store.Store
	log   *slog.Logger
	file  writer
	woken chan struct{}

	urgent, catalog follower
	// written is the last checkpoint in the file. The catalog's lock guards it.
	written store.Checkpoint
}

// follower reads one feed. Callers that wait at the same time share one reading.
type follower struct {
	mu     sync.Mutex
	cursor store.Cursor
	// begun counts the readings, and done is the number of the last that reached the file.
	begun atomic.Int64
	done  int64
}

func (f *follower) share(read func() error) error {
	needed := f.begun.Load() + 1
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.done >= needed {
		return nil
	}
	number := f.begun.Add(1)
	err := read()
	if err == nil {
		f.done = number
	}
	return err
}

// Keep brings this replica's file in a folder up to date. From then on a write to the store
// that may take trust away returns only once the file has it. A file that cannot be written
// stops nothing: see [Keeper.Err]. The caller must call [Keeper.Run].
func Keep(ctx context.Context, db *store.Store, dir string, log *slog.Logger) (*Keeper, error) {
	checkpoint, err := db.Checkpoint(ctx)
	if err != nil {
		return nil, err
	}
	k := &Keeper{store: db, log: log, file: writer{dir: dir, instance: checkpoint.Instance}, woken: make(chan struct{}, 1)}
	if k.file.open() == nil {
		if err := k.syncAll(ctx); err != nil && k.Err() == nil {
			return nil, errors.Join(err, k.file.close())
		}
	}
	db.AfterJournaled(k.afterWrite)
	return k, nil
}

// Err returns why the file cannot be written, or nil.
func (k *Keeper) Err() error { return k.file.err() }

// afterWrite leaves a failure to [Keeper.Run], since the write itself has succeeded.
func (k *Keeper) afterWrite(ctx context.Context, urgently bool) {
	if k.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	sync := k.syncAll
	if urgently {
		sync = k.syncUrgent
	}
	if sync(ctx) != nil || urgently { // which writes no checkpoint
		select {
		case k.woken <- struct{}{}:
		default:
		}
	}
}

// Run follows the database until the context ends, and then gives up the file.
func (k *Keeper) Run(ctx context.Context) {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for failing := false; ctx.Err() == nil; {
		failing = k.report(failing)
		select {
		case <-ctx.Done():
			continue
		case <-k.woken:
			failing = k.report(failing)
		case <-poll.C:
		}
		k.maintain(ctx, patience)
	}
	k.maintain(context.WithoutCancel(ctx), farewell)
	if err := k.file.close(); err != nil {
		k.log.Warn("cannot unlock the journal", "error", err)
	}
}

// report logs when the file begins or ceases to fail, and returns whether it fails now.
func (k *Keeper) report(failing bool) bool {
	err := k.Err()
	if err != nil && !failing {
		k.log.Error("cannot write the journal, so a restore without the database would lose revocations; give --journal-dir a folder that lasts and can be written", "error", err)
	} else if err == nil && failing {
		k.log.Info("writing the journal again")
	}
	return err != nil
}

func (k *Keeper) maintain(ctx context.Context, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if k.Err() != nil && k.reopen() != nil {
		return
	}
	if err := k.syncAll(ctx); err != nil {
		k.log.Debug("the journal is not up to date", "error", err) // the view tells of a lost database
	}
	k.file.compactIfDue()
}

// reopen starts over, since the file may have lost anything.
func (k *Keeper) reopen() error {
	k.catalog.mu.Lock()
	defer k.catalog.mu.Unlock()
	k.urgent.mu.Lock()
	defer k.urgent.mu.Unlock()
	k.catalog.cursor, k.urgent.cursor, k.written = store.Cursor{}, store.Cursor{}, store.Checkpoint{}
	return k.file.open()
}

func (k *Keeper) syncUrgent(ctx context.Context) error {
	return k.urgent.share(func() error { return k.copyFeed(ctx, store.UrgentJournal, &k.urgent, nil) })
}

// syncAll reads the checkpoint first and writes it last, so the file holds all that it claims.
func (k *Keeper) syncAll(ctx context.Context) error {
	return k.catalog.share(func() error {
		checkpoint, err := k.store.Feed().Checkpoint(ctx)
		if err != nil {
			return err
		}
		if err := k.syncUrgent(ctx); err != nil {
			return err
		}
		news := &checkpoint
		if checkpoint.LastAct.Equal(k.written.LastAct) && checkpoint.Held == k.written.Held && slices.Equal(checkpoint.Peers, k.written.Peers) {
			news = nil
		}
		if err := k.copyFeed(ctx, store.CatalogJournal, &k.catalog, news); err != nil {
			return err
		}
		k.written = checkpoint
		return nil
	})
}

func (k *Keeper) copyFeed(ctx context.Context, feed store.JournalFeed, f *follower, checkpoint *store.Checkpoint) error {
	entries, next, err := k.store.JournalChanges(ctx, feed, f.cursor)
	if errors.Is(err, store.ErrNewHistory) {
		entries, next, err = k.store.JournalChanges(ctx, feed, store.Cursor{})
	}
	if err == nil && (checkpoint != nil || len(entries) > 0) {
		err = k.file.append(store.Journal{Checkpoint: checkpoint, Entries: entries})
	}
	if err == nil {
		f.cursor = next
	}
	return err
}
