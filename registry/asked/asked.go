// Package asked counts what an organisation's hosts ask for in vain, so that the
// queue can put the most wanted first.
package asked

import (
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

// maxUnstoredUnknown bounds what is unknown, and so could be invented, for each organisation,
// however long the database is away. A flood of it hides no server, and nothing of another's.
const maxUnstoredUnknown = 1000

// Counter gathers counts in memory, and stores them at intervals.
type Counter struct {
	store *store.Store
	view  *view.View
	log   *slog.Logger

	mu       sync.Mutex
	unstored map[key]store.Asked
	// unknown counts, by organisation, the unstored subjects that are no server.
	unknown map[string]int

	// flushing is held while counts may be both in memory and in the database. It guards inDoubt.
	flushing sync.RWMutex
	// inDoubt is the last write, if it failed: only its answer may have been lost.
	inDoubt *batch
}

// batch is the counts that one transaction adds.
type batch struct {
	tx     store.TxID
	counts []store.Asked
}

type key struct{ org, subject string }

// New returns a counter, which stores nothing until it runs or is flushed.
func New(db *store.Store, v *view.View, log *slog.Logger) *Counter {
	return &Counter{store: db, view: v, log: log, unstored: map[key]store.Asked{}, unknown: map[string]int{}}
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
	earlier, counted := c.unstored[k]
	if !counted && d.ServerID == "" {
		if k.subject == "" || c.unknown[org] == maxUnstoredUnknown {
			return
		}
		c.unknown[org]++
	}
	c.unstored[k] = store.Asked{Org: org, Subject: k.subject, Count: earlier.Count + 1, LastAt: now, Unmet: unmet}
}

// Run flushes at intervals, until the context ends.
func (c *Counter) Run(ctx context.Context) { gather.Keep(ctx, c.log, c.Flush) }

// Flush stores what has been counted so far. After a failure the counts stay in memory,
// and a later call stores each of them once.
func (c *Counter) Flush(ctx context.Context) error {
	c.flushing.Lock()
	defer c.flushing.Unlock()
	if err := c.settleDoubt(ctx); err != nil {
		return err
	}
	c.mu.Lock()
	sent := batch{counts: slices.Collect(maps.Values(c.unstored))}
	c.mu.Unlock()
	if len(sent.counts) == 0 {
		return nil
	}
	err := c.store.Write(ctx, func(tx *store.Tx) (err error) {
		sent.tx, err = tx.ID(ctx)
		tx.AddAsked(sent.counts, c.view.Now())
		return err
	})
	if err == nil {
		c.forget(sent.counts)
	} else if sent.tx != "" {
		c.inDoubt = &sent
	}
	return err
}

// settleDoubt learns whether the last write took effect, although it seemed to fail.
func (c *Counter) settleDoubt(ctx context.Context) error {
	if c.inDoubt == nil {
		return nil
	}
	committed, err := c.store.Committed(ctx, c.inDoubt.tx)
	if err != nil {
		return err
	}
	if committed {
		c.forget(c.inDoubt.counts)
	}
	c.inDoubt = nil
	return nil
}

// forget takes stored counts out of memory, and leaves what was asked since.
func (c *Counter) forget(stored []store.Asked) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, count := range stored {
		k := key{count.Org, count.Subject}
		left := c.unstored[k]
		left.Count -= count.Count
		if left.Count > 0 {
			c.unstored[k] = left
			continue
		}
		delete(c.unstored, k)
		if _, isUnknown := LocatorOf(k.subject); isUnknown {
			c.unknown[k.org]--
		}
	}
}
