// Package registry holds the use cases, and decides who may call them. The API
// and the pages are thin layers over it.
//
// Writes go to PostgreSQL. Decisions come from a view in memory, which follows
// the database and refuses to answer when it cannot tell that it is current.
package registry

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/riverqueue/river"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// DefaultOrg is the organisation that exists from the first start.
const DefaultOrg = trust.DefaultOrg

// Config holds a registry's parts and settings. Those with a default may be zero.
type Config struct {
	Store   *store.Store
	Crawler crawler.Crawler
	// KeyFile holds the keys that sign lists. It is created on the first start.
	KeyFile string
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
	// MaxStreams is how many event streams one token may hold here; by default 10,000.
	MaxStreams int

	// Open says what needs no token.
	Open Openness
	// DNS lets publishers prove control by a TXT record. Without it only a file does.
	DNS crawler.TXTResolver
	// OIDC lets people sign in. Without it only tokens and the operator's link do.
	OIDC *OIDC

	Logger  *slog.Logger
	Metrics prometheus.Registerer
	Now     func() time.Time
}

// Registry is one replica. It is safe for concurrent use.
type Registry struct {
	config  Config
	store   *store.Store
	log     *slog.Logger
	now     func() time.Time
	metrics *metrics
	view    *view
	jobs    *river.Client[pgx.Tx]
	keys    keyring
	lists   sync.Map // from listKey to *listSlot
	streams streamCounts
	turns   turns
	usage   usage
	limits  limits
	signIns signIns

	// background ends when the registry stops.
	background context.Context
	stop       context.CancelFunc
	// streaming ends before that, when the server begins to shut down.
	streaming  context.Context
	endStreams context.CancelFunc
	running    sync.WaitGroup
}

// Start loads the view and starts the background work. The context bounds only
// the start-up; the caller must call [Registry.Stop].
func Start(ctx context.Context, config Config) (*Registry, error) {
	config.CrawlInterval = cmp.Or(config.CrawlInterval, time.Hour)
	config.ListLifetime = cmp.Or(config.ListLifetime, time.Hour)
	r := &Registry{config: config, store: config.Store, log: cmp.Or(config.Logger, slog.New(slog.DiscardHandler)), now: config.Now}
	if r.now == nil {
		r.now = time.Now
	}
	r.view = &view{store: r.store, now: r.now, log: r.log, state: newState(config.Open, 0), changed: make(chan struct{}), syncing: make(chan struct{}, 1)}
	r.limits = newLimits()
	r.metrics = newMetrics(config.Metrics, r.view)
	r.config.Crawler.Verifier = countingVerifier{config.Crawler.Verifier, r.metrics}

	err := r.loadKeys(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.view.sync(ctx); err != nil {
		return nil, err
	}
	if err := r.prepareSignIns(); err != nil {
		return nil, err
	}
	if r.jobs, err = r.newJobQueue(); err != nil {
		return nil, err
	}

	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	r.background, r.stop = background, stop
	r.streaming, r.endStreams = context.WithCancel(background)
	r.running.Go(func() { r.view.follow(background) })
	r.running.Go(func() { r.keepUsage(background) })
	r.running.Go(func() { r.prune(background) })
	if err := r.jobs.Start(background); err != nil {
		r.Stop()
		return nil, err
	}
	r.running.Go(func() { <-r.jobs.Stopped() })
	if config.CrawlWorkers > 0 {
		r.running.Go(func() { r.schedule(background) })
	}
	return r, nil
}

// Stop ends the background work and waits for it. A crawl that it cuts short
// stores nothing, and is made again later.
func (r *Registry) Stop() {
	r.stop()
	r.running.Wait()
}

// Ready reports whether the replica is current enough to decide.
func (r *Registry) Ready() error { return r.view.current(r.now()) }

// syncPatience bounds the wait for a write to show in the view.
const syncPatience = 30 * time.Second

// write commits a transaction, and returns once this replica decides by it.
func (r *Registry) write(ctx context.Context, do func(*store.Tx) error) error {
	if err := r.store.Write(ctx, do); err != nil {
		return err
	}
	return r.loadWrite(ctx)
}

// loadWrite brings the view up to a write that has committed.
func (r *Registry) loadWrite(ctx context.Context) error {
	if err := r.catchUp(ctx); err != nil {
		return errors.Join(errorf(Unavailable, "the change is stored, but this replica has not loaded it yet"), err)
	}
	return nil
}

// catchUp syncs the view. Others share that work, so it goes on even if the
// caller hangs up.
func (r *Registry) catchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), syncPatience)
	defer cancel()
	return r.view.sync(ctx)
}

// idLength is 100 bits in base 32.
const idLength = 20

func newID(prefix string) string { return prefix + "_" + strings.ToLower(rand.Text()[:idLength]) }

// isID keeps text that could be no id, such as one with a NUL, from the database.
func isID(prefix, text string) bool {
	digits, ok := strings.CutPrefix(text, prefix+"_")
	return ok && len(digits) == idLength && strings.Trim(digits, "abcdefghijklmnopqrstuvwxyz234567") == ""
}
