package registry

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

const (
	usageInterval = 2 * time.Second
	// lastUsedStep is how exact a token's time of last use is.
	lastUsedStep = time.Minute
	// maxUnknownPerFlush bounds what is unknown, and so could be invented, for each
	// organisation. A flood of it hides no server, and nothing of another's.
	maxUnknownPerFlush = 1000
)

// usage gathers what requests leave behind, so that none of them waits for the
// database. A crash loses the last moments of it, which no decision rests on.
type usage struct {
	mu     sync.Mutex
	tokens map[string]time.Time
	demand map[demandKey]store.Demand
	// unknown counts, by organisation, the subjects in demand that are no server.
	unknown map[string]int

	flushing sync.Mutex
}

type demandKey struct{ org, subject string }

func (u *usage) used(token *Token, now time.Time) {
	if now.Sub(token.LastUsedAt) < lastUsedStep {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.tokens == nil {
		u.tokens = map[string]time.Time{}
	}
	u.tokens[token.ID] = now
}

// asked counts a question that was not simply allowed.
func (u *usage) asked(org string, q trust.Question, d trust.Decision, unmet string, now time.Time) {
	if d.Enforced() == trust.Allow || d.Has(trust.ReasonRevoked) {
		return
	}
	key := demandKey{org, d.ServerID}
	if key.subject == "" {
		key.subject = subjectOf(q.Wanted())
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.demand == nil {
		u.demand, u.unknown = map[demandKey]store.Demand{}, map[string]int{}
	}
	demand, counted := u.demand[key]
	if !counted && d.ServerID == "" {
		if key.subject == "" || u.unknown[org] == maxUnknownPerFlush {
			return
		}
		u.unknown[org]++
	}
	u.demand[key] = store.Demand{Org: org, Subject: key.subject, Count: demand.Count + 1, LastAt: now, Unmet: unmet}
}

// flushUsage stores what has been gathered so far.
func (r *Registry) flushUsage(ctx context.Context) error {
	u := &r.usage
	u.flushing.Lock()
	defer u.flushing.Unlock()
	u.mu.Lock()
	tokens, demand := u.tokens, u.demand
	u.tokens, u.demand, u.unknown = nil, nil, nil
	u.mu.Unlock()
	if len(tokens)+len(demand) == 0 {
		return nil
	}
	return r.store.Write(ctx, func(tx *store.Tx) error {
		for _, id := range slices.Sorted(maps.Keys(tokens)) {
			tx.MarkUsed(id, tokens[id])
		}
		tx.AddDemand(slices.SortedFunc(maps.Values(demand), func(a, b store.Demand) int {
			return cmp.Or(cmp.Compare(a.Org, b.Org), cmp.Compare(a.Subject, b.Subject))
		}), r.now())
		return nil
	})
}

// keepUsage flushes until the context ends, and once more then.
func (r *Registry) keepUsage(ctx context.Context) {
	for ctx.Err() == nil {
		pause(ctx, usageInterval)
		attempt, cancel := context.WithTimeout(context.WithoutCancel(ctx), usageInterval)
		if err := r.flushUsage(attempt); err != nil {
			r.log.Debug("cannot store usage", "error", err)
		}
		cancel()
	}
}
