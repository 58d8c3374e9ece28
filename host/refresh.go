package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/trust"
)

const fetchTimeout = time.Minute

// Refresh fetches the lists now. A list that is older, expired, forged or for
// another organisation is refused, and the one in hand stays.
func (m *Mirror) Refresh(ctx context.Context) error {
	m.refreshing.Lock()
	defer m.refreshing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	org, err := m.client.Org(ctx)
	if err != nil {
		return err
	}
	before := m.current.Load().lists
	next := *before
	next.Org = org

	// A revocation takes effect without waiting for the allowlist, or on its luck.
	revocationsErr := m.update(ctx, &next, "/revocations.jws", &next.Revocations, next.takeRevocations)
	if revocationsErr != nil && !isRefusal(revocationsErr) {
		return revocationsErr
	}
	allowlistErr := m.update(ctx, &next, "/allowlist", &next.Allowlist, next.takeAllowlist)
	if current := m.current.Load().lists; current != before {
		if err := m.cache.save(current); err != nil {
			m.log.Warn("cannot cache the lists", "error", err)
		}
	}
	return errors.Join(revocationsErr, allowlistErr)
}

func isRefusal(err error) bool {
	return errors.Is(err, trust.ErrForged) || errors.Is(err, trust.ErrForeign) || errors.Is(err, trust.ErrExpired) || errors.Is(err, trust.ErrOlder)
}

// update fetches one list into l and, if it is new, decides by it from then on.
func (m *Mirror) update(ctx context.Context, l *lists, path string, held *signedList, take func(signedList, time.Time) error) error {
	served, err := m.fetch(ctx, apiclient.OrgPath(l.Org, path), held.ETag)
	if err != nil || served.JWS == "" || served.JWS == held.JWS {
		return err
	}
	if err = take(served, m.now()); errors.Is(err, trust.ErrForged) {
		// The registry may have moved on to a key that the pinned one endorsed.
		held := *l
		if err = m.fetchKeys(ctx, l); err == nil {
			err = take(served, m.now())
		}
		if err != nil {
			l.Keys, l.Pins = held.Keys, held.Pins
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path[1:], err)
	}
	l.compile()
	m.publish(new(*l))
	return nil
}

// fetch returns nothing if the list is still the one with the given tag.
func (m *Mirror) fetch(ctx context.Context, path, etag string) (signedList, error) {
	request := apiclient.Request{Method: http.MethodGet, Path: path}
	if etag != "" {
		request.Header = http.Header{"If-None-Match": {etag}}
	}
	resp, err := m.client.api.Do(ctx, request)
	if err != nil {
		return signedList{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, apiclient.MaxResponseBytes))
	if err == nil && len(body) == 0 && resp.StatusCode != http.StatusNotModified {
		err = trust.ErrForged
	}
	return signedList{JWS: string(body), ETag: resp.Header.Get("ETag")}, err
}

func (m *Mirror) fetchKeys(ctx context.Context, l *lists) error {
	var keys trust.KeySet
	if err := m.client.api.Call(ctx, apiclient.Request{Method: http.MethodGet, Path: "/.well-known/jwks.json"}, &keys); err != nil {
		return err
	}
	// A pinned key may be gone from the set while one of the lists still has it.
	keys.Keys = append(keys.Keys, l.Keys.Follow(l.Pins)...)
	if l.Keys = keys; len(l.Pins) == 0 {
		for _, key := range keys.Keys {
			l.Pins = append(l.Pins, key.KeyID)
		}
	}
	return nil
}

const (
	// The wait after a failure doubles between these.
	firstRetry = 250 * time.Millisecond
	lastRetry  = 30 * time.Second
	// maxPoll bounds how late a revocation arrives where the stream cannot get through.
	maxPoll = 5 * time.Minute
)

// keepFresh refreshes when told that it is due, well before the lists expire, and
// again after a failure.
func (m *Mirror) keepFresh(ctx context.Context, due <-chan struct{}) {
	retry := newBackOff()
	var failure time.Duration
	for {
		select {
		case <-ctx.Done():
			return
		case <-due:
		case <-time.After(cmp.Or(failure, min(max(m.ExpiresAt().Sub(m.now())/3, firstRetry), maxPoll))):
		}
		if err := m.Refresh(ctx); err == nil {
			retry.Reset()
			failure = 0
		} else if ctx.Err() == nil {
			if failure == 0 {
				m.log.Warn("cannot refresh the lists", "error", err, "until", m.ExpiresAt())
			}
			failure = retry.NextBackOff()
		}
	}
}

// newBackOff has jitter, so that hosts do not all return at once after an outage.
func newBackOff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: firstRetry, MaxInterval: lastRetry, Multiplier: 2, RandomizationFactor: 0.5}
}
