package host

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/carded-mcp/carded/trust"
)

// Mirror decides on the host's own machine, from signed lists that it keeps
// fresh. It is safe for concurrent use.
type Mirror struct {
	client *Client
	cache  *cache
	log    *slog.Logger
	now    func() time.Time

	current    atomic.Pointer[snapshot]
	refreshing sync.Mutex

	stop    context.CancelFunc
	running sync.WaitGroup
}

// snapshot is the lists at one time.
type snapshot struct {
	lists
	catalog   *trust.Catalog
	expiresAt time.Time
	// replaced is closed when another snapshot takes this one's place.
	replaced chan struct{}
}

// startPatience is how long a mirror with good lists in its cache waits for a
// registry that does not answer.
const startPatience = 3 * time.Second

// OpenMirror fetches the lists, and follows them until [Mirror.Close]. If the
// registry cannot be reached it starts from the cache, and fails only if that
// has no unexpired lists. The context bounds only the start.
func OpenMirror(ctx context.Context, config Config) (*Mirror, error) {
	m := &Mirror{cache: newCache(config), log: cmp.Or(config.Logger, slog.New(slog.DiscardHandler)), now: config.Now}
	if m.now == nil {
		m.now = time.Now
	}
	cached, err := m.cache.load()
	if err != nil {
		m.log.Warn("cannot use the cached lists", "file", m.cache.path, "error", err)
	}
	config.Org = cached.Org
	m.client = NewClient(config)
	m.publish(cached)

	first := ctx
	if m.fresh() {
		var cancel context.CancelFunc
		first, cancel = context.WithTimeout(ctx, startPatience)
		defer cancel()
	}
	if err := m.Refresh(first); err != nil && !m.fresh() {
		return nil, fmt.Errorf("no current lists to decide from: %w", err)
	} else if err != nil {
		m.log.Warn("deciding from the cached lists", "error", err, "until", m.ExpiresAt())
	}

	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	m.stop = stop
	due := make(chan struct{}, 1)
	m.running.Go(func() { m.follow(background, due) })
	m.running.Go(func() { m.keepFresh(background, due) })
	return m, nil
}

// Close stops following the registry. The mirror still decides until its lists expire.
func (m *Mirror) Close() {
	m.stop()
	m.running.Wait()
}

// Client returns the client through which the mirror reaches the registry.
func (m *Mirror) Client() *Client { return m.client }

// ExpiresAt is when the mirror starts to deny everything, unless it is refreshed.
func (m *Mirror) ExpiresAt() time.Time { return m.current.Load().expiresAt }

func (m *Mirror) fresh() bool { return m.now().Before(m.ExpiresAt()) }

// Changed returns a channel that is closed when the lists next change. Take it
// before deciding, so that no change falls between the two. A decision can also
// change by time alone, as an approval or the lists expire.
func (m *Mirror) Changed() <-chan struct{} { return m.current.Load().replaced }

// Decide says whether the host may connect, as the registry would. The one
// difference is that a server which was never approved is denied as unknown.
// The result must not be changed.
func (m *Mirror) Decide(locator trust.Locator) trust.Decision {
	current, now := m.current.Load(), m.now()
	if !now.Before(current.expiresAt) {
		return expired
	}
	question, err := locator.Question()
	if err != nil {
		return refusal(ReasonBadQuestion, fmt.Sprintf("The server cannot be asked about: %v.", err))
	}
	return current.catalog.Decide(current.Org, question, now)
}

var expired = refusal(ReasonUnavailable, "The registry's lists have expired, and no newer ones could be had.")

func (m *Mirror) publish(l lists) {
	next := &snapshot{lists: l, catalog: l.allowlist.Catalog(l.Org, l.inForce()), expiresAt: l.expiresAt(), replaced: make(chan struct{})}
	if old := m.current.Swap(next); old != nil {
		close(old.replaced)
	}
}
