package ingest

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/wait"
	"github.com/carded-mcp/carded/store"
)

// Each queue has its own workers, so origins that hang, and new ones that may,
// never hold up those known to answer.
const (
	queueHealthy = "crawl"
	queueFirst   = "crawl_first"
	queueSlow    = "crawl_slow"
)

const (
	// slowCrawl is how long a crawl may take before its origin counts as slow.
	slowCrawl = 10 * time.Second
	// JobTimeout leaves a crawl time to be stored.
	JobTimeout = crawler.MaxDuration + 30*time.Second
	// claimSize is how many due origins one transaction queues.
	claimSize = 500
	// maxSweepInterval bounds how late a due origin is noticed.
	maxSweepInterval = 5 * time.Second
)

// Queues returns the job queues for scheduled crawls, each with a number of workers.
func Queues(workers int) map[string]river.QueueConfig {
	each := river.QueueConfig{MaxWorkers: workers}
	return map[string]river.QueueConfig{queueHealthy: each, queueFirst: each, queueSlow: each}
}

// AddWorkers adds the worker that makes scheduled crawls.
func (o *Origins) AddWorkers(workers *river.Workers) {
	river.AddWorker(workers, river.WorkFunc(o.runCrawlJob))
}

// crawlJob asks for a scheduled crawl of an origin.
type crawlJob struct {
	OriginID string `json:"origin_id" river:"unique"`
	// After is when the origin had last been crawled. A later crawl, made on
	// request, leaves this job nothing to do.
	After time.Time `json:"after"`
}

func (crawlJob) Kind() string { return "crawl" }

func (o *Origins) runCrawlJob(ctx context.Context, job *river.Job[crawlJob]) error {
	err := o.locks.hold(ctx, job.Args.OriginID, false, func(ctx context.Context) error {
		visit, err := o.store.BeginVisit(ctx, job.Args.OriginID)
		if err == nil && !visit.CrawledAt.After(job.Args.After) {
			_, err = o.crawl(ctx, visit, false)
		}
		return err
	})
	if errors.Is(err, errOvertaken) || errors.Is(err, errWithdrawn) {
		return nil
	}
	return err
}

// unfinished are the states in which a job keeps its origin from being queued again.
var unfinished = []rivertype.JobState{
	rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRetryable,
	rivertype.JobStateRunning, rivertype.JobStateScheduled,
}

func (o *Origins) queueCrawls(ctx context.Context, tx *store.Tx, origins ...store.Origin) error {
	jobs := make([]river.InsertManyParams, len(origins))
	for i, origin := range origins {
		queue := queueHealthy
		if origin.CrawledAt.IsZero() {
			queue = queueFirst
		} else if origin.Slow || origin.Failures > 0 {
			queue = queueSlow
		}
		jobs[i] = river.InsertManyParams{
			Args:       crawlJob{origin.ID, origin.CrawledAt},
			InsertOpts: &river.InsertOpts{Queue: queue, MaxAttempts: 3, UniqueOpts: river.UniqueOpts{ByArgs: true, ByState: unfinished}},
		}
	}
	_, err := o.config.Jobs.InsertManyTx(ctx, tx.Pgx(), jobs)
	return err
}

// Schedule queues origins as they fall due, until the context ends. The due time
// lives with the origin, so a job that is lost for good only delays a crawl.
func (o *Origins) Schedule(ctx context.Context) {
	for ctx.Err() == nil {
		var due []store.Origin
		err := o.store.Write(ctx, func(tx *store.Tx) (err error) {
			now := o.view.Now()
			if due, err = tx.ClaimDueOrigins(ctx, now, now.Add(o.config.Interval), claimSize); err != nil || len(due) == 0 {
				return err
			}
			return o.queueCrawls(ctx, tx, due...)
		})
		if err != nil && ctx.Err() == nil {
			o.config.Logger.Warn("cannot queue the crawls that are due", "error", err)
		}
		if err != nil || len(due) < claimSize {
			wait.Sleep(ctx, min(o.config.Interval/4, maxSweepInterval))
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
	// jitter spreads origins that were added together.
	jitter = 0.1
)

// reschedule returns the origin as a crawl leaves it.
func (o *Origins) reschedule(origin store.Origin, report crawler.Report, took time.Duration) store.Origin {
	wait := o.config.Interval
	if report.Failed {
		limit := wait
		if report.Unreachable {
			limit *= maxBackOffFactor
		}
		wait = min(wait/firstRetryDivisor<<min(origin.Failures, maxDoublings), limit)
		origin.Failures++
	} else {
		origin.Failures = 0
	}
	origin.Slow = took > slowCrawl
	origin.NextCrawlAt = o.view.Now().Add(time.Duration(float64(wait) * (1 - jitter*rand.Float64())))
	if report.RetryAt.After(origin.NextCrawlAt) {
		origin.NextCrawlAt = report.RetryAt
	}
	return origin
}
