// Package asked counts what an organisation's hosts ask for in vain, so that the
// queue can put the most wanted first.
package asked

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/carded-mcp/carded/registry/internal/gather"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// maxUnknownPerFlush bounds what is unknown, and so could be invented, for each
// organisation. A flood of it hides no server, and nothing of another's.
const maxUnknownPerFlush = 1000

// Counter gathers counts in memory, and stores them at intervals.
type Counter struct {
	store *store.Store
	view  *view.View
	log   *slog.Logger

	mu       sync.Mutex
	unstored map[key]store.Asked
	// unknown counts, by organisation, the unstored subjects that are no server.
	unknown map[string]int

	// flushing is held while counts are neither in memory nor in the database.
	flushing sync.RWMutex
}

type key struct{ org, subject string }

// New returns a counter, which stores nothing until it runs or is flushed.
func New(db *store.Store, v *view.View, log *slog.Logger) *Counter {
	return &Counter{store: db, view: v, log: log}
}

// Count counts a question unless it was allowed, is revoked, or waits only for the hold to end.
func (c *Counter) Count(org string, q trust.Question, d trust.Decision, unmet string, now time.Time) {
	if d.Enforced() == trust.Allow || d.Has(trust.ReasonRevoked) || d.IsOnlyHeld() {
		return
	}
	k := key{org, d.ServerID}
	if k.subject == "" {
		k.subject = subjectOfQuestion(q)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unstored == nil {
		c.unstored, c.unknown = map[key]store.Asked{}, map[string]int{}
	}
	earlier, counted := c.unstored[k]
	if !counted && d.ServerID == "" {
		if k.subject == "" || c.unknown[org] == maxUnknownPerFlush {
			return
		}
		c.unknown[org]++
	}
	c.unstored[k] = store.Asked{Org: org, Subject: k.subject, Count: earlier.Count + 1, LastAt: now, Unmet: unmet}
}

// Run flushes at intervals, until the context ends.
func (c *Counter) Run(ctx context.Context) { gather.Keep(ctx, c.log, c.Flush) }

// Flush stores what has been counted so far.
func (c *Counter) Flush(ctx context.Context) error {
	c.flushing.Lock()
	defer c.flushing.Unlock()
	c.mu.Lock()
	counts := c.unstored
	c.unstored, c.unknown = nil, nil
	c.mu.Unlock()
	if len(counts) == 0 {
		return nil
	}
	return c.store.Write(ctx, func(tx *store.Tx) error {
		tx.AddAsked(slices.SortedFunc(maps.Values(counts), func(a, b store.Asked) int {
			return cmp.Or(cmp.Compare(a.Org, b.Org), cmp.Compare(a.Subject, b.Subject))
		}), c.view.Now())
		return nil
	})
}
