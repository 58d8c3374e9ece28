package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust"
)

// Mirror decides on the host's own machine, from signed lists that it keeps
// fresh. It is safe for concurrent use.
type Mirror struct {
	client *Client
	cache  *cache
	// request has no subject if the mirror follows the whole lists.
	request v1.StatementRequest
	// subject has the questions of [Config.Subject], which a guard asks at every message.
	subject map[trust.Locator]trust.Question
	log     *slog.Logger
	now     func() time.Time

	current    atomic.Pointer[snapshot]
	refreshing sync.Mutex
	// revoking is held while the revocation list is fetched, and taking while either list is put in force.
	revoking, taking sync.Mutex
	// saving is held from reading the current lists until they are cached, so that the latest are written last.
	saving sync.Mutex
	// failure points to the error of the latest refresh, which may be nil.
	failure atomic.Pointer[error]
	// shutOut means that the token is refused, and that denyIfRefused has put the lists out of force.
	shutOut       atomic.Bool
	denyIfRefused bool
	// due holds a request for a refresh.
	due chan struct{}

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

// How long a start waits for a registry that does not answer.
const (
	// patienceWithLists is for a mirror with unexpired lists in its cache.
	patienceWithLists = 3 * time.Second
	// patienceWithoutLists is for [StartMirror] without any.
	patienceWithoutLists = 10 * time.Second
)

// OpenMirror fetches the lists, and follows them until [Mirror.Close]. If that
// fails it starts from the cache, and returns an [*Error] only if the cache has
// no unexpired lists. The context bounds only the start.
func OpenMirror(ctx context.Context, config Config) (*Mirror, error) {
	m := loadMirror(config)
	defer m.saveChanges(m.current.Load())
	if err := m.firstRefresh(ctx); err != nil {
		return nil, err
	}
	m.follow(m.detach(ctx))
	return m, nil
}

// StartMirror is [OpenMirror] for a host that must run whatever the registry does.
// It waits at most ten seconds for the lists, and then returns a mirror that denies
// everything until it has them, and keeps trying. [Mirror.Err] says what is wrong.
func StartMirror(ctx context.Context, config Config) *Mirror {
	m := loadMirror(config)
	lifetime, tried := m.detach(ctx), make(chan struct{})
	m.running.Go(func() {
		cached := m.current.Load()
		if err := m.firstRefresh(lifetime); err != nil && lifetime.Err() == nil {
			m.log.Error("denying every server until the registry's lists arrive", "error", err)
		}
		close(tried)
		m.follow(lifetime)
		m.saveChanges(cached) // the host need not wait for the disk
	})
	select {
	case <-tried:
	case <-ctx.Done():
	case <-time.After(patienceWithoutLists):
	}
	return m
}

// loadMirror returns a mirror with what its cache holds.
func loadMirror(config Config) *Mirror {
	request, subject := subjectOf(config)
	m := &Mirror{
		subject: subject, request: request, cache: newCache(config, request.Subject), denyIfRefused: config.DenyIfRefused,
		log: cmp.Or(config.Logger, slog.New(slog.DiscardHandler)), now: config.Now, due: make(chan struct{}, 1),
	}
	if m.now == nil {
		m.now = time.Now
	}
	cached, err := m.cache.load()
	if err != nil {
		m.log.Warn("cannot use the cached lists", "folder", config.CacheDir, "error", err)
	}
	config.Org = cached.Org
	m.client = NewClient(config)
	m.publish(cached)
	m.failure.Store(new(classify(errNoAnswerYet)))
	return m
}

var errNoAnswerYet = errors.New("the registry has not answered yet")

// firstRefresh fails only if it leaves the mirror with nothing to decide from.
func (m *Mirror) firstRefresh(ctx context.Context) error {
	if m.fresh() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patienceWithLists)
		defer cancel()
	}
	switch err := m.refreshInMemory(ctx); {
	case err == nil:
	case m.fresh():
		m.log.Warn("deciding from the cached lists", "error", err, "until", m.ExpiresAt())
	default:
		return classify(fmt.Errorf("no current lists to decide from: %w", err))
	}
	return nil
}

// detach returns the context of the mirror's own work, which only Close ends.
func (m *Mirror) detach(ctx context.Context) (lifetime context.Context) {
	lifetime, m.stop = context.WithCancel(context.WithoutCancel(ctx))
	return lifetime
}

func (m *Mirror) follow(lifetime context.Context) {
	m.running.Go(func() { m.keepListening(lifetime) })
	m.running.Go(func() { m.keepFresh(lifetime) })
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

// Err returns nil if the latest refresh succeeded, and otherwise its [*Error]. The
// mirror goes on deciding until [Mirror.ExpiresAt], but hears of no revocation.
func (m *Mirror) Err() error { return *m.failure.Load() }

// Decide returns the decision that the registry would. The one difference is that a
// server which was never approved is denied as unknown. The result must not be changed.
func (m *Mirror) Decide(locator trust.Locator) trust.Decision {
	return m.decide(m.current.Load(), locator)
}

// Permit returns what that decision lets the host do. Under a policy that only
// monitors, it is monitored for an approved server too.
func (m *Mirror) Permit(locator trust.Locator) Permit {
	current := m.current.Load()
	decision := m.decide(current, locator)
	return Permit{Decision: decision, Monitored: decision.Verdict == trust.Allow && current.catalog.Policy(current.Org).Monitor}
}

func (m *Mirror) decide(current *snapshot, locator trust.Locator) trust.Decision {
	now := m.now()
	if !now.Before(current.expiresAt) {
		return withoutLists(m.Err())
	}
	question, isSubject := m.subject[locator]
	if isSubject {
		return current.catalog.Decide(current.Org, question, now)
	}
	question, err := locator.Question()
	if err != nil {
		return refusal(ReasonBadQuestion, fmt.Sprintf("The server cannot be asked about: %v.", err))
	}
	if !current.covers(question) {
		return refusal(ReasonOutsideSubject, "The host holds the registry's statement about other servers, which says nothing of this one.")
	}
	return current.catalog.Decide(current.Org, question, now)
}

// withoutLists gives only the kind of the failure, because a model may read the
// reason, and the cause can quote whatever answered in the registry's place.
func withoutLists(failure error) trust.Decision {
	why := "The registry cannot be reached"
	switch {
	case failure == nil:
		why = "The registry's lists have expired"
	case errors.Is(failure, ErrTokenRefused):
		why = "The registry refuses the token"
	case errors.Is(failure, ErrListRefused):
		why = "The registry's lists cannot be trusted"
	}
	return refusal(ReasonUnavailable, why+", so the host has nothing current to decide from.")
}

func (m *Mirror) publish(l lists) {
	next := &snapshot{lists: l, catalog: l.allowlist.Catalog(l.Org, l.inForce()), expiresAt: l.expiresAt(), replaced: make(chan struct{})}
	if m.shutOut.Load() {
		next.expiresAt = time.Time{}
	}
	if old := m.current.Swap(next); old != nil {
		close(old.replaced)
	}
}

// Pin returns the command to run for one that names a tag, a range or no version: the
// same, on the newest approved release that fits. It reports false if there is none, or
// if the command needs no pinning. The pinned command still needs a decision of its own.
func (m *Mirror) Pin(argv []string) ([]string, bool) {
	current, now := m.current.Load(), m.now()
	question, err := trust.AboutCommand(argv)
	if err != nil || !now.Before(current.expiresAt) || !current.covers(question) {
		return nil, false
	}
	return current.catalog.Pin(current.Org, question, now)
}
