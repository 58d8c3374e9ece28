// Package ingest brings servers into the registry: by crawling origins, and from other
// registries' entries.
package ingest

import (
	"context"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/riverqueue/river"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/credentials"
	"github.com/carded-mcp/carded/registry/review"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
)

// Config says how origins are crawled.
type Config struct {
	Crawler     crawler.Crawler
	Credentials *credentials.Keeper
	// Interval is the time between crawls of an origin.
	Interval time.Duration
	Jobs     *river.Client[pgx.Tx]
	Logger   *slog.Logger
	Metrics  promauto.Factory
}

// Origins registers and crawls origins, and stores the servers that have none.
type Origins struct {
	store   *store.Store
	view    *view.View
	gate    *access.Gate
	watcher *review.Watcher
	config  Config
	metrics *metrics
	locks   crawlLocks
	// background carries work that must go on when its caller hangs up.
	background context.Context
}

// New returns the origins in a database. The context ends when the registry stops.
func New(background context.Context, db *store.Store, v *view.View, gate *access.Gate, watcher *review.Watcher, config Config) *Origins {
	m := newMetrics(config.Metrics)
	config.Crawler.Verifier = countingVerifier{config.Crawler.Verifier, m}
	return &Origins{store: db, view: v, gate: gate, watcher: watcher, config: config, metrics: m, background: background}
}
