package view

import (
	"context"
	"sync"
	"time"

	"github.com/carded-mcp/carded/internal/wait"
)

// Follow syncs on every notification and at every poll, until the context ends.
func (v *View) Follow(ctx context.Context) {
	urgent, catalog := make(chan struct{}, 1), make(chan struct{}, 1)
	var feeds sync.WaitGroup
	defer feeds.Wait()
	feeds.Go(func() { v.keepSyncing(ctx, "revocations and tokens", urgent, v.syncUrgent) })
	feeds.Go(func() { v.keepSyncing(ctx, "catalog", catalog, v.syncCatalog) })
	for ctx.Err() == nil {
		err := v.store.Listen(ctx, func() {
			for _, woken := range [...]chan struct{}{urgent, catalog} {
				select {
				case woken <- struct{}{}:
				default:
				}
			}
		})
		v.log.Debug("not listening for changes", "error", err)
		wait.Sleep(ctx, pollInterval)
	}
}

func (v *View) keepSyncing(ctx context.Context, feed string, woken <-chan struct{}, sync func(context.Context) error) {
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
		err := sync(attempt)
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			v.log.Error("cannot follow the database; deciding from memory for now", "feed", feed, "error", err, "for", maxDoubt)
		} else if err == nil && failing {
			v.log.Info("following the database again", "feed", feed)
		}
		failing = err != nil
	}
}
