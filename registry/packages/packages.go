// Package packages lists local servers, and follows the packages that they run at their
// indexes. It never runs a package.
//
// A check asks an index about one package, and then settles each server that runs it:
// approved releases are held against the index, the listed one is brought up to date, and
// a newer one may take its place as the candidate.
package packages

import (
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/riverqueue/river"

	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/internal/meter"
	"github.com/carded-mcp/carded/registry/review"
	"github.com/carded-mcp/carded/registry/revoke"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
)

// Config says how packages are checked.
type Config struct {
	// Indexes may be nil.
	Indexes *index.Indexes
	Revoker *revoke.Revoker
	Advisor review.Advisor
	// Interval is the time between checks of a package.
	Interval time.Duration
	Jobs     *river.Client[pgx.Tx]
	Logger   *slog.Logger
	Metrics  promauto.Factory
}

// Packages keeps each local server's releases in line with its package's index.
type Packages struct {
	store   *store.Store
	view    *view.View
	gate    *access.Gate
	watcher *review.Watcher
	config  Config
	checks  map[string]prometheus.Counter
}

// actorName is who the audit trail names for what a check does.
const actorName = "package watch"

// New returns the packages in a database.
func New(db *store.Store, v *view.View, gate *access.Gate, watcher *review.Watcher, config Config) *Packages {
	checks := meter.Counters(config.Metrics, "carded_package_checks_total", "Checks of packages stored, by outcome.", "outcome", "ok", "failed")
	return &Packages{store: db, view: v, gate: gate, watcher: watcher, config: config, checks: checks}
}
