package account

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/carded-mcp/carded/registry/internal/gather"
	"github.com/carded-mcp/carded/store"
)

// lastUsedStep is how exact a token's time of last use is.
const lastUsedStep = time.Minute

// lastUses holds the times of use that are not stored yet. Its zero value is ready.
type lastUses struct {
	mu      sync.Mutex
	byToken map[string]time.Time
	// storing makes a reader wait for times that are on their way to the database.
	storing sync.Mutex
}

func (u *lastUses) note(token *store.Token, now time.Time) {
	if now.Sub(token.LastUsedAt) < lastUsedStep {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.byToken == nil {
		u.byToken = map[string]time.Time{}
	}
	u.byToken[token.ID] = now
}

func (u *lastUses) take() map[string]time.Time {
	u.mu.Lock()
	defer u.mu.Unlock()
	taken := u.byToken
	u.byToken = nil
	return taken
}

// Run stores when tokens were last used, until the context ends.
func (a *Accounts) Run(ctx context.Context) { gather.Keep(ctx, a.log, a.storeUses) }

func (a *Accounts) storeUses(ctx context.Context) error {
	a.uses.storing.Lock()
	defer a.uses.storing.Unlock()
	uses := a.uses.take()
	if len(uses) == 0 {
		return nil
	}
	return a.store.Write(ctx, func(tx *store.Tx) error {
		for _, id := range slices.Sorted(maps.Keys(uses)) {
			tx.MarkUsed(id, uses[id])
		}
		return nil
	})
}
