package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/registry/internal/schedule"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/store"
)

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

func (o *Origins) queueCrawls(ctx context.Context, tx *store.Tx, origins ...store.Origin) error {
	_, err := o.config.Jobs.InsertManyTx(ctx, tx.Pgx(), paging.Map(origins, func(origin store.Origin) river.InsertManyParams {
		return schedule.Job(crawlJob{origin.ID, origin.CrawledAt}, origin.CrawledAt, origin.Slow || origin.Failures > 0)
	}))
	return err
}

// Schedule queues origins as they fall due, until the context ends. The due time
// lives with the origin, so a job that is lost for good only delays a crawl.
func (o *Origins) Schedule(ctx context.Context) {
	schedule.Sweep(ctx, o.config.Interval, o.config.Logger, func(ctx context.Context) (int, error) {
		var due []store.Origin
		err := o.store.Write(ctx, func(tx *store.Tx) (err error) {
			now := o.view.Now()
			if due, err = tx.ClaimDueOrigins(ctx, now, now.Add(o.config.Interval), schedule.ClaimSize); err != nil || len(due) == 0 {
				return err
			}
			return o.queueCrawls(ctx, tx, due...)
		})
		return len(due), err
	})
}

// reschedule returns the origin as a crawl leaves it.
func (o *Origins) reschedule(origin store.Origin, report crawler.Report, took time.Duration) store.Origin {
	outcome := schedule.Outcome{Failed: report.Failed, Unreachable: report.Unreachable, RetryAt: report.RetryAt}
	origin.NextCrawlAt, origin.Failures = outcome.Next(o.view.Now(), o.config.Interval, origin.Failures)
	origin.Slow = took > schedule.Slow
	return origin
}
