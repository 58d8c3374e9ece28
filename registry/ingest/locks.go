package ingest

import (
	"context"
	"sync"
)

// crawlLocks lets one crawl of an origin run on this replica at a time. The database
// settles races between replicas; this only spares the origin double requests.
type crawlLocks struct {
	mu      sync.Mutex
	running map[string]*runningCrawl
}

type runningCrawl struct {
	requested bool
	cancel    context.CancelCauseFunc
	done      chan struct{}
}

// hold runs crawl with the origin's lock. A scheduled crawl gives way: it
// ends with errOvertaken if another is running, or when one is requested.
func (l *crawlLocks) hold(ctx context.Context, originID string, requested bool, crawl func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	mine := &runningCrawl{requested, cancel, make(chan struct{})}
	for other := l.claim(originID, mine); other != nil; other = l.claim(originID, mine) {
		if !requested {
			return errOvertaken
		}
		if !other.requested {
			other.cancel(errOvertaken)
		}
		select {
		case <-other.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.running, originID)
		close(mine.done)
	}()
	err := crawl(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// claim takes the turn, or recrawlLocks the one who has it.
func (l *crawlLocks) claim(originID string, mine *runningCrawl) *runningCrawl {
	l.mu.Lock()
	defer l.mu.Unlock()
	if other := l.running[originID]; other != nil {
		return other
	}
	if l.running == nil {
		l.running = map[string]*runningCrawl{}
	}
	l.running[originID] = mine
	return nil
}
