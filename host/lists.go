package host

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/signed"
)

// record is what a mirror keeps of its lists between runs.
type record struct {
	Org string `json:"org"`
	// Pins are the ids of the keys that are trusted, with their successors.
	Pins []string      `json:"pins"`
	Keys signed.KeySet `json:"keys"`
	// Allowlist and Revocations are as they were served.
	Allowlist   string `json:"allowlist"`
	Revocations string `json:"revocations"`
	// Kept are revocations that later lists left out without lifting them, as
	// happens when a registry is restored from a backup.
	Kept []trust.Revocation `json:"kept,omitempty"`
}

// lists is a record that has been verified. Its methods replace fields and never
// edit what those point to, so a copy is safe to change while a mirror decides
// from the original.
type lists struct {
	record
	allowlist   signed.Allowlist
	revocations signed.RevocationList
}

func (l *lists) open(jws string, list signed.List, sequence int64, now time.Time) error {
	keys := jose.JSONWebKeySet{Keys: l.Keys.Follow(l.Pins)}
	return signed.Open(jws, signed.Expectation{Keys: keys, Org: l.Org, Sequence: sequence, Now: now}, list)
}

// supersedes reports whether a list is at least as new as another. Each replica
// signs its own copy, so of two with one sequence the later counts.
func supersedes(a, b signed.Claims) bool {
	return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.IssuedAt, b.IssuedAt)) >= 0
}

// takeAllowlist replaces the allowlist, unless the new one is refused.
func (l *lists) takeAllowlist(jws string, now time.Time) error {
	var list signed.Allowlist
	err := l.open(jws, &list, l.allowlist.Sequence, now)
	if err == nil && supersedes(list.Claims, l.allowlist.Claims) {
		l.Allowlist, l.allowlist = jws, list
		l.retireKeys()
	}
	return err
}

// takeRevocations replaces the revocation list, unless the new one is refused.
func (l *lists) takeRevocations(jws string, now time.Time) error {
	var list signed.RevocationList
	err := l.open(jws, &list, l.revocations.Sequence, now)
	if err == nil {
		l.mergeRevocations(jws, list, nil)
	}
	return err
}

// mergeRevocations holds the newer of two lists. Whatever was in force beside
// either stays so, until the newer one records its lifting.
func (l *lists) mergeRevocations(jws string, list signed.RevocationList, alsoKept []trust.Revocation) {
	kept := map[string]trust.Revocation{}
	for _, r := range alsoKept {
		kept[r.ID] = r
	}
	for _, r := range slices.Concat(list.Revocations, l.inForce()) {
		kept[r.ID] = *r
	}
	if supersedes(list.Claims, l.revocations.Claims) {
		l.Revocations, l.revocations = jws, list
		l.retireKeys()
	}
	for _, r := range l.revocations.Revocations {
		delete(kept, r.ID)
	}
	for _, lifting := range l.revocations.Lifted {
		delete(kept, lifting.ID)
	}
	l.Kept = slices.SortedFunc(maps.Values(kept), func(a, b trust.Revocation) int { return cmp.Compare(a.ID, b.ID) })
}

func (l *lists) inForce() []*trust.Revocation {
	all := slices.Clone(l.revocations.Revocations)
	for i := range l.Kept {
		all = append(all, &l.Kept[i])
	}
	return all
}

// absorb takes from a stored record what verifies under l's pins and is newer. It
// takes expired lists too, which decide nothing, for the sake of their sequences
// and revocations.
func (l *lists) absorb(stored record) error {
	var longAgo time.Time
	var revocations signed.RevocationList
	l.learnKeys(stored.Keys)
	err := l.open(stored.Revocations, &revocations, 0, longAgo)
	if err == nil {
		l.mergeRevocations(stored.Revocations, revocations, stored.Kept)
	}
	return errors.Join(err, l.takeAllowlist(stored.Allowlist, longAgo))
}

// learnKeys adds to what is known of keys, which by itself trusts none. It forgets
// no succession, since those lead from a configured pin to the key in use.
func (l *lists) learnKeys(set signed.KeySet) {
	known := l.Keys.Successions
	news := slices.DeleteFunc(slices.Clone(set.Successions), func(s string) bool { return slices.Contains(known, s) })
	l.Keys = signed.KeySet{Keys: slices.Concat(l.Keys.Keys, set.Keys), Successions: slices.Concat(known, news)}
	l.Keys.Keys = l.Keys.Follow(l.Pins)
}

// retireKeys moves the pins on to the keys that signed the lists in hand, so that
// stealing one of their forerunners gains nothing.
func (l *lists) retireKeys() {
	if !l.complete() {
		return
	}
	signers := []string{l.allowlist.KeyID, l.revocations.KeyID}
	unrelated := slices.DeleteFunc(slices.Clone(l.Pins), func(pin string) bool {
		return slices.ContainsFunc(l.Keys.Follow([]string{pin}), func(key jose.JSONWebKey) bool { return slices.Contains(signers, key.KeyID) })
	})
	l.Pins = append(slices.Compact(signers), unrelated...)
}

func (l *lists) complete() bool { return l.Allowlist != "" && l.Revocations != "" }

// expiresAt is when the first of the lists expires, or long ago without both.
func (l *lists) expiresAt() time.Time {
	return time.Unix(min(l.allowlist.ExpiresAt, l.revocations.ExpiresAt), 0)
}
