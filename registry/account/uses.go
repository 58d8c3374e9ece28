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

// How exact the time of last use is. Devices are many, and every replica reads each change.
const (
	lastUsedStep       = time.Minute
	deviceLastUsedStep = time.Hour
)

// lastUses holds the times of use that are not stored yet, one for each token. Storing
// one twice does no harm. Its zero value is ready.
type lastUses struct {
	mu      sync.Mutex
	byToken map[string]time.Time
}

func (u *lastUses) note(token *store.Token, now time.Time) {
	if since := now.Sub(token.LastUsedAt); since < lastUsedStep || token.IsDevice() && since < deviceLastUsedStep {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.byToken == nil {
		u.byToken = map[string]time.Time{}
	}
	u.byToken[token.ID] = now
}

func (u *lastUses) unstored() map[string]time.Time {
	u.mu.Lock()
	defer u.mu.Unlock()
	return maps.Clone(u.byToken)
}

// forget drops the times that are stored, and keeps any later ones.
func (u *lastUses) forget(stored map[string]time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.DeleteFunc(u.byToken, func(id string, at time.Time) bool { return at.Equal(stored[id]) })
}

// Run stores when tokens were last used, until the context ends.
func (a *Accounts) Run(ctx context.Context) { gather.Keep(ctx, a.log, a.StoreUses) }

// StoreUses stores when tokens were last used on this replica, now.
func (a *Accounts) StoreUses(ctx context.Context) error {
	uses := a.uses.unstored()
	if len(uses) == 0 {
		return nil
	}
	err := a.store.Write(ctx, func(tx *store.Tx) error {
		for _, id := range slices.Sorted(maps.Keys(uses)) {
			tx.MarkUsed(id, uses[id])
		}
		return nil
	})
	if err == nil {
		a.uses.forget(uses)
	}
	return err
}
