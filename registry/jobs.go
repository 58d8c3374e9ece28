package registry

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"

	"github.com/carded-mcp/carded/crawler"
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
	// jobTimeout leaves a crawl time to be stored.
	jobTimeout = crawler.MaxDuration + 30*time.Second
	// claimSize is how many due origins one transaction queues.
	claimSize = 500
	// maxSweepInterval bounds how late a due origin is noticed.
	maxSweepInterval = 5 * time.Second
)

// crawlJob asks for a scheduled crawl of an origin.
type crawlJob struct {
	OriginID string `json:"origin_id" river:"unique"`
	// After is when the origin had last been crawled. A later crawl, made on
	// request, leaves this job nothing to do.
	After time.Time `json:"after"`
}

func (crawlJob) Kind() string { return "crawl" }

func (r *Registry) newJobQueue() (*river.Client[pgx.Tx], error) {
	config := &river.Config{
		Logger:     slog.New(warningsOnly{r.log.Handler()}),
		JobTimeout: jobTimeout,
		// This is how long the job of a killed replica waits for another.
		RescueStuckJobsAfter:        jobTimeout + 30*time.Second,
		CompletedJobRetentionPeriod: time.Hour,
		FetchCooldown:               10 * time.Millisecond,
	}
	config.Workers = river.NewWorkers()
	river.AddWorker(config.Workers, river.WorkFunc(r.runCrawlJob))
	river.AddWorker(config.Workers, &deliveryWorker{registry: r})
	config.Queues = map[string]river.QueueConfig{queueAlerts: {MaxWorkers: alertWorkers}}
	if r.config.CrawlWorkers > 0 {
		for _, queue := range []string{queueHealthy, queueFirst, queueSlow} {
			config.Queues[queue] = river.QueueConfig{MaxWorkers: r.config.CrawlWorkers}
		}
	}
	return river.NewClient(riverpgxv5.New(r.store.Pool()), config)
}

// warningsOnly keeps River's running commentary out of the log.
type warningsOnly struct{ slog.Handler }

func (warningsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (r *Registry) runCrawlJob(ctx context.Context, job *river.Job[crawlJob]) error {
	err := r.turns.take(ctx, job.Args.OriginID, false, func(ctx context.Context) error {
		visit, err := r.store.BeginVisit(ctx, job.Args.OriginID)
		if err == nil && !visit.CrawledAt.After(job.Args.After) {
			_, err = r.crawl(ctx, visit, false)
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

func (r *Registry) queueCrawls(ctx context.Context, tx *store.Tx, origins ...Origin) error {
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
	_, err := r.jobs.InsertManyTx(ctx, tx.Pgx(), jobs)
	return err
}

// schedule queues origins as they fall due, until the context ends. The due time
// lives with the origin, so a job that is lost for good only delays a crawl.
func (r *Registry) schedule(ctx context.Context) {
	for ctx.Err() == nil {
		var due []Origin
		err := r.store.Write(ctx, func(tx *store.Tx) (err error) {
			now := r.now()
			if due, err = tx.ClaimDueOrigins(ctx, now, now.Add(r.config.CrawlInterval), claimSize); err != nil || len(due) == 0 {
				return err
			}
			return r.queueCrawls(ctx, tx, due...)
		})
		if err != nil && ctx.Err() == nil {
			r.log.Warn("cannot queue the crawls that are due", "error", err)
		}
		if err != nil || len(due) < claimSize {
			pause(ctx, min(r.config.CrawlInterval/4, maxSweepInterval))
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
func (r *Registry) reschedule(origin Origin, report crawler.Report, took time.Duration) Origin {
	wait := r.config.CrawlInterval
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
	origin.NextCrawlAt = r.now().Add(time.Duration(float64(wait) * (1 - jitter*rand.Float64())))
	if report.RetryAt.After(origin.NextCrawlAt) {
		origin.NextCrawlAt = report.RetryAt
	}
	return origin
}
