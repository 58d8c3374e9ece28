package host

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/carded-mcp/carded/trust"
)

// lists is all that a mirror holds, and what it caches. A value is never changed
// once a mirror decides from it.
type lists struct {
	Org string `json:"org"`
	// Pins are the ids of the keys that are trusted now, with their successors. A
	// key that has been succeeded drops out, so that stealing it gains nothing.
	Pins []string `json:"pins"`
	// Configured are the pins that the host was given when these lists were stored.
	Configured  []string     `json:"configured,omitempty"`
	Keys        trust.KeySet `json:"keys"`
	Allowlist   signedList   `json:"allowlist"`
	Revocations signedList   `json:"revocations"`
	// Kept are revocations that later lists left out without lifting them, as
	// happens when a registry is restored from a backup.
	Kept []*trust.Revocation `json:"kept,omitempty"`

	allowlist   *trust.Allowlist
	revocations *trust.RevocationList
	catalog     *trust.Catalog
}

// signedList is a list as it was served.
type signedList struct {
	JWS  string `json:"jws"`
	ETag string `json:"etag,omitempty"`
	// Sequence is the highest that was ever accepted.
	Sequence int64 `json:"sequence"`
}

// open verifies a list that is to replace the one held.
func (l *lists) open(served, held signedList, list trust.List, now time.Time) error {
	want := trust.Expectation{Org: l.Org, Sequence: held.Sequence, Now: now}
	want.Keys.Keys = l.Keys.Follow(l.Pins)
	return trust.Open(served.JWS, want, list)
}

// retireKeys pins only the keys that signed the lists in hand.
func (l *lists) retireKeys() {
	l.Pins = slices.Compact([]string{l.allowlist.KeyID, l.revocations.KeyID})
}

// takeAllowlist replaces the allowlist, unless the new one is refused.
func (l *lists) takeAllowlist(served signedList, now time.Time) error {
	list := new(trust.Allowlist)
	if err := l.open(served, l.Allowlist, list, now); err != nil {
		return err
	}
	if l.allowlist != nil && list.Sequence == l.allowlist.Sequence && list.IssuedAt < l.allowlist.IssuedAt {
		return nil // another replica's copy of what we have
	}
	served.Sequence = list.Sequence
	l.Allowlist, l.allowlist = served, list
	return nil
}

// takeRevocations replaces the revocation list, unless the new one is refused. A
// revocation stays in force until a list records its lifting.
func (l *lists) takeRevocations(served signedList, now time.Time) error {
	list := new(trust.RevocationList)
	if err := l.open(served, l.Revocations, list, now); err != nil {
		return err
	}
	kept := map[string]*trust.Revocation{}
	for _, r := range l.inForce() {
		kept[r.ID] = r
	}
	for _, r := range list.Revocations {
		delete(kept, r.ID)
	}
	for _, lifting := range list.Lifted {
		delete(kept, lifting.ID)
	}
	served.Sequence = list.Sequence
	l.Revocations, l.revocations = served, list
	l.Kept = slices.SortedFunc(maps.Values(kept), func(a, b *trust.Revocation) int { return cmp.Compare(a.ID, b.ID) })
	return nil
}

func (l *lists) inForce() []*trust.Revocation {
	if l.revocations == nil {
		return l.Kept
	}
	return slices.Concat(l.revocations.Revocations, l.Kept)
}

// restore verifies lists that come from the cache. It takes expired ones too,
// which decide nothing, for the sake of their sequences and revocations.
func (l *lists) restore() error {
	var longAgo time.Time
	return errors.Join(l.takeRevocations(l.Revocations, longAgo), l.takeAllowlist(l.Allowlist, longAgo))
}

// expiresAt is when the first of the lists expires, or long ago without both.
func (l *lists) expiresAt() time.Time {
	if l.allowlist == nil || l.revocations == nil {
		return time.Time{}
	}
	return time.Unix(min(l.allowlist.ExpiresAt, l.revocations.ExpiresAt), 0)
}

// compile makes the lists ready to decide from.
func (l *lists) compile() {
	if l.allowlist != nil && l.revocations != nil {
		l.retireKeys()
		l.catalog = l.allowlist.Catalog(l.Org, l.inForce())
	}
}
