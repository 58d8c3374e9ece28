// Package registry starts and stops the parts of one replica. Each part is a
// package below this one, with one job; none of them imports it.
//
// The parts hold the rules, also those on who may call what, and the API and the
// console are thin layers over them. Writes go to PostgreSQL. Decisions come from a
// view in memory, which follows the database.
package registry

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/riverqueue/river"

	"github.com/carded-mcp/carded/crawler"
	osv "github.com/carded-mcp/carded/crawler/advisories"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/account"
	"github.com/carded-mcp/carded/registry/advisories"
	"github.com/carded-mcp/carded/registry/alert"
	"github.com/carded-mcp/carded/registry/asked"
	"github.com/carded-mcp/carded/registry/browse"
	"github.com/carded-mcp/carded/registry/credentials"
	"github.com/carded-mcp/carded/registry/decide"
	"github.com/carded-mcp/carded/registry/export"
	"github.com/carded-mcp/carded/registry/fleet"
	"github.com/carded-mcp/carded/registry/hold"
	"github.com/carded-mcp/carded/registry/ingest"
	"github.com/carded-mcp/carded/registry/internal/meter"
	"github.com/carded-mcp/carded/registry/inventory"
	"github.com/carded-mcp/carded/registry/lists"
	"github.com/carded-mcp/carded/registry/once"
	"github.com/carded-mcp/carded/registry/packages"
	"github.com/carded-mcp/carded/registry/policies"
	"github.com/carded-mcp/carded/registry/publish"
	"github.com/carded-mcp/carded/registry/review"
	"github.com/carded-mcp/carded/registry/revoke"
	"github.com/carded-mcp/carded/registry/signin"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/registry/wanted"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/store/journal"
)

// Config holds what a registry runs on, and its settings. Those with a default may be zero.
type Config struct {
	Store   *store.Store
	Crawler crawler.Crawler
	// Indexes are those at which packages are followed. Nil has none.
	Indexes *index.Indexes
	// Advisories are read on the schedule of crawls, by every replica that has them.
	Advisories []osv.Source
	// KeyFile holds the keys that sign lists. It is created on the first start.
	KeyFile string
	// JournalDir is where what takes trust away is kept for a restore; by default the key file's folder.
	JournalDir string
	// KeyOverlap is how long a new key is published before it signs.
	KeyOverlap time.Duration
	// Issuer is the registry's URL, as signed lists name it.
	Issuer string
	// CrawlInterval is the time between crawls of an origin; by default an hour.
	CrawlInterval time.Duration
	// CrawlWorkers is how many origins are crawled at once. With none, this
	// replica leaves scheduled crawls to others.
	CrawlWorkers int
	// ListLifetime is how long a signed list is valid; by default an hour.
	ListLifetime time.Duration
	// InventoryMemory is how long a sighting is kept; by default 90 days.
	InventoryMemory time.Duration
	// MaxStreams is how many event streams one token may hold here; by default 10,000.
	MaxStreams int

	// Open says what needs no token.
	Open access.Openness
	// DNS lets publishers prove control by a TXT record. Without it only a file does.
	DNS crawler.TXTResolver
	// OIDC lets people sign in. Without it only tokens and the operator's link do.
	OIDC *signin.OIDC

	Logger  *slog.Logger
	Metrics prometheus.Registerer
	Now     func() time.Time
}

// Registry is the parts of one replica. All are safe for concurrent use.
type Registry struct {
	Gate        *access.Gate
	Accounts    *account.Accounts
	Fleet       *fleet.Fleet
	SignIns     *signin.SignIns
	Trail       *trail.Trail
	Servers     *browse.Servers
	Origins     *ingest.Origins
	Packages    *packages.Packages
	Publishers  *publish.Publishers
	Decisions   *decide.Decider
	Reviews     *review.Reviewer
	Wanted      *wanted.Lister
	Policies    *policies.Policies
	Revocations *revoke.Revoker
	Advisories  *advisories.Advisories
	Lists       *lists.Lists
	Streams     *lists.Streams
	Statements  *lists.Statements
	Exports     *export.Exports
	Alerts      *alert.Alerts
	Hold        *hold.Hold
	Inventory   *inventory.Inventory
	Answers     *once.Answers

	view    *view.View
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start loads the view and starts the background work. The context bounds only
// the start-up; the caller must call [Registry.Stop].
func Start(ctx context.Context, config Config) (*Registry, error) {
	config.CrawlInterval = cmp.Or(config.CrawlInterval, time.Hour)
	config.ListLifetime = cmp.Or(config.ListLifetime, time.Hour)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.Now == nil {
		config.Now = time.Now
	}
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	r := &Registry{stop: stop}
	if err := r.start(ctx, background, config); err != nil {
		r.Stop()
		return nil, err
	}
	return r, nil
}

func (r *Registry) start(ctx, background context.Context, config Config) error {
	db, log, metrics := config.Store, config.Logger, promauto.With(config.Metrics)
	workers := river.NewWorkers()
	jobs, err := newJobQueue(config, workers)
	if err != nil {
		return err
	}
	v := view.New(db, config.Now, log, metrics)
	gate, counter := access.NewGate(db, v, config.Open), asked.New(db, v, log)
	r.view, r.Gate = v, gate

	r.Lists, err = lists.New(ctx, db, v, gate, lists.Config{
		Issuer: config.Issuer, Lifetime: config.ListLifetime, KeyFile: config.KeyFile, KeyOverlap: config.KeyOverlap,
	})
	if err != nil {
		return err
	}
	// The view is loaded after the keys, which may be new, and before sign-in reads it.
	if err := v.Sync(ctx); err != nil {
		return err
	}
	if err := counter.ConcealStored(ctx); err != nil {
		log.Warn("cannot clean the wanted addresses that an earlier release stored; those with a key are not shown", "error", err)
	}
	if err := r.keepJournal(ctx, background, config, metrics); err != nil {
		return err
	}
	r.Accounts = account.New(db, v, gate, log)
	r.Fleet = fleet.New(db, v, gate, r.Accounts, r.Lists.PublicKeys)
	if r.SignIns, err = signin.New(db, v, r.Accounts, log, signin.Config{Site: config.Issuer, OIDC: config.OIDC}); err != nil {
		return err
	}
	r.Alerts = alert.New(db, v, gate, jobs, config.Crawler.Live, metrics)
	r.Trail = trail.New(db, v, gate)
	r.Revocations = revoke.New(db, v, gate, r.Alerts, r.Trail)
	r.Advisories, err = advisories.New(ctx, db, v, gate, r.Alerts, r.Revocations, advisories.Config{
		Sources: config.Advisories, Interval: config.CrawlInterval, Logger: log, Metrics: metrics,
	})
	if err != nil {
		return err
	}
	watcher := review.NewWatcher(db, v, r.Alerts, r.Advisories)
	keeper := credentials.New(db, v, gate, r.Alerts, r.Lists, config.Crawler)
	if err := keeper.Reseal(ctx, log); err != nil {
		return err
	}
	r.Origins = ingest.New(background, db, v, gate, watcher, ingest.Config{
		Crawler: config.Crawler, Credentials: keeper, Interval: config.CrawlInterval, Jobs: jobs, Logger: log, Metrics: metrics,
	})
	r.Packages = packages.New(db, v, gate, watcher, packages.Config{
		Indexes: config.Indexes, Revoker: r.Revocations, Advisor: r.Advisories, Interval: config.CrawlInterval, Jobs: jobs, Logger: log, Metrics: metrics,
	})
	r.Publishers = publish.New(v, gate, r.Accounts, r.Origins, publish.Config{Site: config.Issuer, Crawler: config.Crawler, DNS: config.DNS})
	r.Hold = hold.New(v, gate, log, metrics)
	r.Answers = once.New(db, log)
	r.Servers = browse.New(db, v, gate)
	r.Decisions = decide.New(db, v, gate, counter, watcher, r.Advisories, metrics)
	r.Inventory = inventory.New(db, v, gate, config.InventoryMemory, log)
	r.Reviews = review.NewReviewer(db, v, gate, counter, r.Inventory, r.Advisories, log)
	r.Wanted = wanted.New(v, gate, r.Packages, r.Reviews)
	r.Policies = policies.New(background, db, v, gate, watcher, log)
	r.Streams = lists.NewStreams(background, v, gate, config.MaxStreams)
	r.Statements = lists.NewStatements(r.Lists, r.Streams, r.Advisories)
	r.Exports = export.New(v, gate, config.Issuer)

	r.Alerts.AddWorkers(workers)
	r.Origins.AddWorkers(workers)
	r.Packages.AddWorkers(workers)
	if err := jobs.Start(background); err != nil {
		return err
	}
	r.running.Go(func() { <-jobs.Stopped() })
	loops := []func(context.Context){v.Follow, v.Prune, r.Accounts.Run, counter.Run, r.Inventory.Write, r.Inventory.Forget}
	if config.CrawlWorkers > 0 {
		loops = append(loops, r.Origins.Schedule, r.Packages.Schedule)
	}
	r.running.Go(func() { r.Advisories.Run(background, watcher.Reconsider) })
	for _, loop := range loops {
		r.running.Go(func() { loop(background) })
	}
	return nil
}

func (r *Registry) keepJournal(ctx, background context.Context, config Config, metrics promauto.Factory) error {
	keeper, err := journal.Keep(ctx, config.Store, cmp.Or(config.JournalDir, filepath.Dir(config.KeyFile)), config.Logger)
	if err != nil {
		return err
	}
	r.running.Go(func() { keeper.Run(background) })
	meter.Flag(metrics, "carded_journal_failing", "1 while the journal cannot be written.", func() bool { return keeper.Err() != nil })
	return nil
}

// Stop ends the background work and waits for it. A crawl that it cuts short
// stores nothing, and is made again later.
func (r *Registry) Stop() {
	r.stop()
	r.running.Wait()
}

// Ready reports whether the replica is current enough to decide.
func (r *Registry) Ready() error { return r.view.Current(r.view.Now()) }
