// Package schedule says when, and in which queue, a site or a package is next looked at.
package schedule

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/wait"
)

// Each queue has its own workers, so origins that hang, and new ones that may,
// never hold up those known to answer.
const (
	queueHealthy = "crawl"
	queueFirst   = "crawl_first"
	queueSlow    = "crawl_slow"
)

const (
	// Slow is how long a crawl may take before the next goes in the slow queue.
	Slow = 10 * time.Second
	// JobTimeout leaves a crawl time to be stored.
	JobTimeout = crawler.MaxDuration + 30*time.Second
	// ClaimSize is how many that are due one transaction queues.
	ClaimSize = 500
	// maxSweepInterval bounds how late one that is due is noticed.
	maxSweepInterval = 5 * time.Second
)

// Queues returns the job queues for scheduled crawls, each with a number of workers.
func Queues(workers int) map[string]river.QueueConfig {
	each := river.QueueConfig{MaxWorkers: workers}
	return map[string]river.QueueConfig{queueHealthy: each, queueFirst: each, queueSlow: each}
}

// unfinished are the states in which a job keeps another like it from being queued.
var unfinished = []rivertype.JobState{
	rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRetryable,
	rivertype.JobStateRunning, rivertype.JobStateScheduled,
}

// Job puts a crawl in its queue. Troubled means that the last one was slow or failed.
func Job(args river.JobArgs, last time.Time, troubled bool) river.InsertManyParams {
	queue := queueHealthy
	if last.IsZero() {
		queue = queueFirst
	} else if troubled {
		queue = queueSlow
	}
	return river.InsertManyParams{
		Args:       args,
		InsertOpts: &river.InsertOpts{Queue: queue, MaxAttempts: 3, UniqueOpts: river.UniqueOpts{ByArgs: true, ByState: unfinished}},
	}
}

// Sweep calls queueDue until the context ends. That queues up to [ClaimSize] crawls, and
// returns how many were due.
func Sweep(ctx context.Context, interval time.Duration, log *slog.Logger, queueDue func(context.Context) (int, error)) {
	for ctx.Err() == nil {
		due, err := queueDue(ctx)
		if err != nil && ctx.Err() == nil {
			log.Warn("cannot queue the crawls that are due", "error", err)
		}
		if err != nil || due < ClaimSize {
			wait.Sleep(ctx, min(interval/4, maxSweepInterval))
		}
	}
}

// A failed crawl is first tried again after a twelfth of the interval, and the
// wait then doubles. It grows past the interval only while nothing answers at
// all, so that one broken document cannot slow the watch on the rest.
const (
	firstRetryDivisor = 12
	maxBackOffFactor  = 12
	maxDoublings      = 10
	// jitter spreads those that were added together.
	jitter = 0.1
)

// Outcome is how a crawl went.
type Outcome struct {
	Failed bool
	// Unreachable means that nothing answered at all.
	Unreachable bool
	// RetryAt is the time before which it was asked not to come back.
	RetryAt time.Time
}

// Next returns the time of the next crawl, and how many in a row have now failed.
func (o Outcome) Next(now time.Time, interval time.Duration, failuresBefore int) (at time.Time, failures int) {
	wait := interval
	if o.Failed {
		limit := interval
		if o.Unreachable {
			limit *= maxBackOffFactor
		}
		wait, failures = min(interval/firstRetryDivisor<<min(failuresBefore, maxDoublings), limit), failuresBefore+1
	}
	at = now.Add(time.Duration(float64(wait) * (1 - jitter*rand.Float64())))
	if o.RetryAt.After(at) {
		at = o.RetryAt
	}
	return at, failures
}
