package registry

import (
	"context"
	"sync"
)

// turns lets one crawl of an origin run on this replica at a time. The database
// settles races between replicas; this only spares the origin double requests.
type turns struct {
	mu      sync.Mutex
	running map[string]*turn
}

type turn struct {
	requested bool
	cancel    context.CancelCauseFunc
	done      chan struct{}
}

// take runs crawl when it is the origin's turn. A scheduled crawl gives way: it
// ends with errOvertaken if another is running, or when one is requested.
func (t *turns) take(ctx context.Context, originID string, requested bool, crawl func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	mine := &turn{requested, cancel, make(chan struct{})}
	for other := t.claim(originID, mine); other != nil; other = t.claim(originID, mine) {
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
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.running, originID)
		close(mine.done)
	}()
	err := crawl(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// claim takes the turn, or returns the one who has it.
func (t *turns) claim(originID string, mine *turn) *turn {
	t.mu.Lock()
	defer t.mu.Unlock()
	if other := t.running[originID]; other != nil {
		return other
	}
	if t.running == nil {
		t.running = map[string]*turn{}
	}
	t.running[originID] = mine
	return nil
}
