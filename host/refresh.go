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
	"github.com/carded-mcp/carded/trust/signed"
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
	before := m.current.Load()

	// A revocation takes effect without waiting for the allowlist, or on its luck.
	revocationsErr := m.update(ctx, org, "/revocations.jws", before.Revocations, (*lists).takeRevocations)
	if revocationsErr != nil && !isRefusal(revocationsErr) {
		return revocationsErr
	}
	allowlistErr := m.update(ctx, org, "/allowlist", before.Allowlist, (*lists).takeAllowlist)
	if current := m.current.Load(); current != before {
		if err := m.cache.save(current.lists); err != nil {
			m.log.Warn("cannot cache the lists", "error", err)
		}
	}
	return errors.Join(revocationsErr, allowlistErr)
}

func isRefusal(err error) bool {
	return errors.Is(err, signed.ErrForged) || errors.Is(err, signed.ErrForeign) || errors.Is(err, signed.ErrExpired) || errors.Is(err, signed.ErrOlder)
}

// update fetches one list and, if it is new, decides by it from then on. A list
// that is refused changes nothing, not even the keys that are known.
func (m *Mirror) update(ctx context.Context, org, path, held string, take func(*lists, string, time.Time) error) error {
	served, err := m.fetch(ctx, apiclient.OrgPath(org, path), held)
	if err != nil || served == held {
		return err
	}
	next := m.current.Load().lists
	next.Org = org
	if err = take(&next, served, m.now()); errors.Is(err, signed.ErrForged) {
		// The registry may have moved on to a key that the pinned one endorsed.
		if err = m.fetchKeys(ctx, &next); err == nil {
			err = take(&next, served, m.now())
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path[1:], err)
	}
	m.publish(next)
	return nil
}

// fetch downloads a list only if it is not the one held.
func (m *Mirror) fetch(ctx context.Context, path, held string) (string, error) {
	resp, err := m.client.api.Do(ctx, apiclient.Request{
		Method: http.MethodGet, Path: path, Header: http.Header{"If-None-Match": {`"` + signed.Tag(held) + `"`}},
	})
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNotModified && held != "" {
		return held, nil
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, apiclient.MaxResponseBytes))
	if err == nil && len(body) == 0 {
		err = signed.ErrForged
	}
	return string(body), err
}

// fetchKeys pins the keys that it finds if there are no pins yet.
func (m *Mirror) fetchKeys(ctx context.Context, l *lists) error {
	var set signed.KeySet
	if err := m.client.api.Call(ctx, apiclient.Request{Method: http.MethodGet, Path: "/.well-known/jwks.json"}, &set); err != nil {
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
