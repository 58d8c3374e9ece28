package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/trust/signed"
)

const fetchTimeout = time.Minute

// Refresh fetches the lists now. A list that is older, expired, forged or for
// another organisation is refused, and the one in hand stays.
func (m *Mirror) Refresh(ctx context.Context) error {
	defer m.saveChanges(m.current.Load())
	return m.refreshInMemory(ctx)
}

func (m *Mirror) refreshInMemory(ctx context.Context) error {
	m.refreshing.Lock()
	defer m.refreshing.Unlock()
	err := classify(m.refresh(ctx))
	if err == nil || !errors.Is(ctx.Err(), context.Canceled) { // giving up says nothing about the registry
		m.failure.Store(&err)
	}
	if refusal, refused := errors.AsType[*apiclient.Error](err); m.denyIfRefused && (err == nil || refused && refusal.BadToken) {
		m.setShutOut(refused)
	}
	return err
}

func (m *Mirror) setShutOut(shutOut bool) {
	m.taking.Lock()
	defer m.taking.Unlock()
	if m.shutOut.Swap(shutOut) != shutOut {
		m.publish(m.current.Load().lists)
	}
}

func (m *Mirror) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	api := m.client.api
	org, err := api.Org(ctx)
	if err != nil {
		return err
	}
	before := m.current.Load()
	if m.request.Subject != nil {
		fetch := func(ctx context.Context, held string) (string, error) {
			return api.SignedStatement(ctx, before.request(m.request), held)
		}
		err := m.update(ctx, org, source{"statement", before.Statement, fetch, (*lists).takeStatement})
		if errors.Is(err, signed.ErrOlder) && m.current.Load() != before {
			return nil // the stream brought a later one meanwhile
		}
		return err
	}

	// The revocations come first and take effect alone, so that an allowlist which
	// is slow to arrive, or is refused, cannot delay one.
	revocationsErr := m.updateRevocations(ctx, org)
	if revocationsErr != nil && !isListRefusal(revocationsErr) {
		return revocationsErr
	}
	return errors.Join(revocationsErr, m.update(ctx, org, source{"allowlist", before.Allowlist, api.SignedAllowlist, (*lists).takeAllowlist}))
}

func (m *Mirror) saveChanges(since *snapshot) {
	m.saving.Lock()
	defer m.saving.Unlock()
	if current := m.current.Load(); current != since {
		if err := m.cache.save(current.lists); err != nil {
			m.log.Warn("cannot cache the lists", "error", err)
		}
	}
}

// takePushed decides by a statement that came on the stream. Whatever is amiss with
// that, or is left open by it, a refresh finds out and reports.
func (m *Mirror) takePushed(ctx context.Context, jws string) {
	before := m.current.Load()
	defer m.saveChanges(before)
	org, err := m.client.api.Org(ctx)
	if err == nil {
		arrived := func(context.Context, string) (string, error) { return jws, nil }
		err = m.update(ctx, org, source{"statement", before.Statement, arrived, (*lists).takeStatement})
	}
	if current := m.current.Load(); err != nil || m.Err() != nil || len(current.Kept) > 0 || current.Statement != jws {
		m.refreshSoon()
	}
}

func (m *Mirror) updateRevocations(ctx context.Context, org string) error {
	m.revoking.Lock()
	defer m.revoking.Unlock()
	return m.update(ctx, org, source{"revocation list", m.current.Load().Revocations, m.client.api.SignedRevocations, (*lists).takeRevocations})
}

// overtake fetches the revocation list beside a refresh that is under way, which may be
// waiting for a large allowlist. The refresh that is then due reports any failure.
func (m *Mirror) overtake(ctx context.Context) {
	if m.refreshing.TryLock() {
		m.refreshing.Unlock()
		return
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	if org, err := m.client.api.Org(ctx); err == nil {
		_ = m.updateRevocations(ctx, org)
	}
}

// source is a signed list or statement: the copy in hand, and how to get and verify a newer one.
type source struct {
	name, held string
	fetch      func(ctx context.Context, held string) (string, error)
	take       func(l *lists, jws string, now time.Time) error
}

// update fetches one list and, if it is new, decides by it from then on. A list
// that is refused changes nothing, not even the keys that are known.
func (m *Mirror) update(ctx context.Context, org string, list source) error {
	served, err := list.fetch(ctx, list.held)
	if err != nil || served == list.held && served != "" {
		return err
	}
	m.taking.Lock()
	defer m.taking.Unlock()
	next := m.current.Load().lists
	next.Org = org
	if err = list.take(&next, served, m.now()); errors.Is(err, signed.ErrForged) {
		// The registry may have moved on to a key that the pinned one endorsed.
		if err = m.fetchKeys(ctx, &next); err == nil {
			err = list.take(&next, served, m.now())
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", list.name, err)
	}
	m.publish(next)
	return nil
}

// fetchKeys pins the keys that it finds if there are no pins yet.
func (m *Mirror) fetchKeys(ctx context.Context, l *lists) error {
	set, err := m.client.api.Keys(ctx)
	if err != nil {
		return err
	}
	if len(l.Pins) == 0 {
		l.Pins = make([]string, len(set.Keys))
		for i, key := range set.Keys {
			l.Pins[i] = key.KeyID
		}
	}
	l.learnKeys(set)
	return nil
}

// A mirror polls after a third of the time that its lists have left, within these bounds.
const (
	minPoll = 250 * time.Millisecond
	// maxPoll is also how late a revocation arrives where the stream cannot get through.
	maxPoll = 5 * time.Minute
)

// refreshSoon asks for a refresh without waiting for it.
func (m *Mirror) refreshSoon() {
	select {
	case m.due <- struct{}{}:
	default:
	}
}

// keepFresh refreshes when asked to, well before the lists expire, and again after a failure.
func (m *Mirror) keepFresh(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.due:
		case <-time.After(min(max(m.ExpiresAt().Sub(m.now())/3, minPoll), maxPoll)):
		}
		_ = apiclient.Forever.WakingOn(m.due).Do(ctx, func() error { // it fails only with the context
			before := m.Err()
			err := m.Refresh(ctx)
			if err != nil && ctx.Err() == nil && !errors.Is(before, kindOf(err)) {
				m.log.Warn("cannot refresh the lists", "error", err, "until", m.ExpiresAt())
			}
			return err
		})
	}
}
