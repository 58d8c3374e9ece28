package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"time"
)

const (
	// refreshInterval is how long a withdrawn Sigstore key may stay trusted while
	// the mirror is reachable.
	refreshInterval = 24 * time.Hour
	// fetchTimeout bounds a whole TUF update, a handful of small files, and with
	// it the longest that a verification waits.
	fetchTimeout = 20 * time.Second
	// After a failed fetch the wait doubles from minBackoff to maxBackoff, so an
	// outage costs a few requests an hour however many bundles arrive.
	minBackoff = 30 * time.Second
	maxBackoff = 30 * time.Minute
)

// publicRoot keeps the root of a TUF repository current. It fetches only when
// asked for the root, and keeps the last good one for as long as fetches fail.
type publicRoot struct {
	repository *tufRepository
	cache      rootCache
	offline    bool
	logger     *slog.Logger
	now        func() time.Time

	mu       sync.Mutex
	current  *trustRoot
	due      time.Time     // no fetch starts earlier
	backoff  time.Duration // zero unless the last fetch failed
	fetching chan struct{} // non-nil during a fetch, and closed at its end
}

func newPublicRoot(cfg Config) *publicRoot {
	p := &publicRoot{
		offline: cfg.Offline,
		logger:  cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)),
		now:     cfg.Now,
	}
	if p.now == nil {
		p.now = time.Now
	}
	p.repository = newTUFRepository(cfg, p.logger)
	p.cache = rootCache{dir: p.repository.dir}

	cached, fetchedAt, err := p.cache.load()
	switch {
	case err == nil:
		p.current = cached
		// A time in the future is a clock's mistake, and no reason to wait.
		if !fetchedAt.After(p.now()) {
			p.due = fetchedAt.Add(refreshInterval)
		}
	case !errors.Is(err, fs.ErrNotExist):
		p.logger.Warn("ignoring the cached Sigstore root", "error", err)
	}
	return p
}

func (p *publicRoot) roots(ctx context.Context) ([]*trustRoot, error) {
	if done := p.fetchIfDue(ctx); done != nil {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.current != nil:
		return []*trustRoot{p.current}, nil
	case p.offline:
		return nil, errors.New("the public root is not cached, and fetching is off")
	default:
		// The cause goes to the log alone. It may name a proxy or a local path, and it
		// varies between attempts, while a result is stored, compared and served.
		return nil, errors.New("the public root could not be fetched")
	}
}

// fetchIfDue starts a fetch if it is time for one, and returns the channel that
// the caller should wait on, if any. The caller that starts a fetch waits, since
// a short-lived command would otherwise never see one end. Others wait only if
// they have no root to go on with.
func (p *publicRoot) fetchIfDue(ctx context.Context) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fetching == nil && !p.offline && ctx.Err() == nil && !p.now().Before(p.due) {
		p.fetching = make(chan struct{})
		// The fetch serves every caller, so it outlasts the one that began it.
		go p.refresh(context.WithoutCancel(ctx))
		return p.fetching
	}
	if p.current == nil {
		return p.fetching
	}
	return nil
}

// refresh fetches the root once and schedules the next fetch.
func (p *publicRoot) refresh(ctx context.Context) {
	fetched, err := p.fetch(ctx)

	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.fetching)
	p.fetching = nil
	if err != nil {
		p.backoff = min(max(2*p.backoff, minBackoff), maxBackoff)
		p.due = p.now().Add(p.backoff)
		p.logger.WarnContext(ctx, "cannot fetch the Sigstore root",
			"error", err, "have_last_good", p.current != nil, "retry_after", p.backoff)
		return
	}
	if p.current == nil || p.current.digest != fetched.digest {
		p.logger.InfoContext(ctx, "using a new Sigstore root", "sha256", fmt.Sprintf("%x", fetched.digest))
	}
	p.current, p.backoff, p.due = fetched, 0, p.now().Add(refreshInterval)
}

func (p *publicRoot) fetch(ctx context.Context) (*trustRoot, error) {
	data, err := p.repository.download(ctx, trustedRootName)
	if err != nil {
		return nil, err
	}
	fetched, err := parseRoot(data)
	if err != nil {
		return nil, err
	}
	if err := p.cache.store(data, p.now()); err != nil {
		p.logger.WarnContext(ctx, "cannot cache the Sigstore root", "error", err)
	}
	return fetched, nil
}
