package registry

import (
	"context"
	"time"
)

const pruneInterval = time.Hour

// prune drops what has outlived its use, at the start and then at intervals, until
// the context ends. River prunes its own jobs, and each crawl its origin's log.
func (r *Registry) prune(ctx context.Context) {
	for ; ctx.Err() == nil; pause(ctx, pruneInterval) {
		r.view.change(func() { r.view.state.forgetSessions(r.now()) })
		attempt, cancel := context.WithTimeout(ctx, pruneInterval)
		if err := r.store.Prune(attempt); err != nil && ctx.Err() == nil {
			r.log.Warn("cannot prune old rows", "error", err)
		}
		cancel()
	}
}

// forgetSessions drops those that have ended, since no change tells of a deleted
// row. An unknown token is refused just as an ended one is.
func (s *state) forgetSessions(now time.Time) {
	for id, token := range s.tokens {
		if !token.InForce(now) && isID(sessionPrefix, id) {
			delete(s.tokens, id)
			delete(s.tokensByHash, token.Hash)
		}
	}
}
