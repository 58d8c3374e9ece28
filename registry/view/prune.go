package view

import (
	"context"
	"time"

	"github.com/carded-mcp/carded/internal/wait"
	"github.com/carded-mcp/carded/registry/internal/ids"
)

const pruneInterval = time.Hour

// Prune drops what has outlived its use, at the start and then at intervals, until
// the context ends. River prunes its own jobs, and each crawl its origin's log.
func (v *View) Prune(ctx context.Context) {
	for ; ctx.Err() == nil; wait.Sleep(ctx, pruneInterval) {
		v.change(func() { v.state.forgetSessions(v.now()) })
		attempt, cancel := context.WithTimeout(ctx, pruneInterval)
		if err := v.store.Prune(attempt); err != nil && ctx.Err() == nil {
			v.log.Warn("cannot prune old rows", "error", err)
		}
		cancel()
	}
}

// forgetSessions drops those that have ended, since no change tells of a deleted
// row. An unknown token is refused just as an ended one is.
func (s *State) forgetSessions(now time.Time) {
	for id, token := range s.Tokens {
		if !token.InForce(now) && ids.Is(ids.Session, id) {
			delete(s.Tokens, id)
			delete(s.TokensByHash, token.Hash)
		}
	}
}
