// Package advisories keeps the operator's sources of advisories current, and acts on what they say
// of the packages that the registry knows of: it revokes malware, and shows and announces the rest.
//
// Sources only ever add or replace records in the database. All else is worked out from those
// records, so a source that fails takes nothing away, and any step can be repeated.
package advisories

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promauto"

	osv "github.com/carded-mcp/carded/crawler/advisories"
	"github.com/carded-mcp/carded/internal/wait"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/alert"
	"github.com/carded-mcp/carded/registry/revoke"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
)

// Config says where advisories come from.
type Config struct {
	Sources []osv.Source
	// Interval is the time between readings of a source at a URL.
	Interval time.Duration
	Logger   *slog.Logger
	Metrics  promauto.Factory
}

// Advisories is safe for concurrent use. With no source it does nothing.
type Advisories struct {
	store   *store.Store
	view    *view.View
	gate    *access.Gate
	alerts  *alert.Alerts
	revoker *revoke.Revoker
	log     *slog.Logger

	interval time.Duration
	sources  []*source
	known    known
	// outdated means that records have been stored which nothing has acted on yet.
	outdated atomic.Bool
	// checks carries the questions that a caller waits for.
	checks chan check
	// deferred are the automatic approvals that wait for a check.
	deferred deferrals
	warnFull sync.Once
}

// New loads what is known of each source. Nothing is read before [Advisories.Run].
func New(ctx context.Context, db *store.Store, v *view.View, gate *access.Gate, alerts *alert.Alerts, revoker *revoke.Revoker, config Config) (*Advisories, error) {
	a := &Advisories{store: db, view: v, gate: gate, alerts: alerts, revoker: revoker, log: config.Logger, interval: config.Interval, checks: make(chan check)}
	for _, given := range config.Sources {
		if err := a.addSource(ctx, given); err != nil {
			return nil, err
		}
	}
	a.measure(config.Metrics)
	return a, nil
}

const (
	// tick is how soon a new listing or a stored record is noticed.
	tick = 250 * time.Millisecond
	// checkers is how many callers' questions are put to the sources at once.
	checkers = 4
)

// Run does the background work until the context ends. It calls reconsider for each
// organisation once an automatic approval need wait no longer.
func (a *Advisories) Run(ctx context.Context, reconsider func(ctx context.Context, org string) error) {
	if len(a.sources) == 0 {
		return
	}
	var running sync.WaitGroup
	defer running.Wait()
	for _, s := range a.sources {
		running.Go(func() { a.follow(ctx, s) })
	}
	for range checkers {
		running.Go(func() { a.answerChecks(ctx) })
	}
	// These are apart so that a slow API does not hold up what is stored already.
	running.Go(func() { a.repeat(ctx, a.interval, a.recallWanted) })
	running.Go(func() { a.repeat(ctx, tick, a.actOnNews) })
	running.Go(func() { a.repeat(ctx, tick, a.checkNewUses) })
	running.Go(func() {
		a.repeat(ctx, tick, func(ctx context.Context) error { return a.resumeDeferred(ctx, reconsider) })
	})
}

// repeat runs a step at intervals, and a second after it fails.
func (a *Advisories) repeat(ctx context.Context, interval time.Duration, step func(context.Context) error) {
	for failing := false; ctx.Err() == nil; {
		err := step(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			a.log.Error("cannot act on advisories; trying again", "error", err)
		}
		failing = err != nil
		if failing {
			wait.Sleep(ctx, time.Second)
		} else {
			wait.Sleep(ctx, interval)
		}
	}
}
