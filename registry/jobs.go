package registry

import (
	"context"
	"log/slog"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/carded-mcp/carded/registry/alert"
	"github.com/carded-mcp/carded/registry/internal/schedule"
)

// newJobQueue returns the queue that the parts share. They add their workers
// before it starts.
func newJobQueue(config Config, workers *river.Workers) (*river.Client[pgx.Tx], error) {
	queues := alert.Queues()
	if config.CrawlWorkers > 0 {
		maps.Copy(queues, schedule.Queues(config.CrawlWorkers))
	}
	return river.NewClient(riverpgxv5.New(config.Store.Pool()), &river.Config{
		Logger:     slog.New(warningsOnly{config.Logger.Handler()}),
		Queues:     queues,
		Workers:    workers,
		JobTimeout: schedule.JobTimeout,
		// This is how long the job of a killed replica waits for another.
		RescueStuckJobsAfter:        schedule.JobTimeout + 30*time.Second,
		CompletedJobRetentionPeriod: time.Hour,
		FetchCooldown:               10 * time.Millisecond,
	})
}

// warningsOnly keeps River's running commentary out of the log.
type warningsOnly struct{ slog.Handler }

func (warningsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
