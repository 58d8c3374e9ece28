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
	// Allowlist and Revocations are as they were served, or else Statement is.
	Allowlist   string `json:"allowlist"`
	Revocations string `json:"revocations"`
	Statement   string `json:"statement,omitempty"`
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
	// subject is what a statement must be about, and nil if only whole lists will do.
	subject trust.SubjectKeys
	// statement is set if both lists come from one.
	statement *signed.Statement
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
		l.mergeRevocations(jws, list)
	}
	return err
}

// mergeRevocations holds the newer of two lists. Whatever was in force beside
// either stays so, until the newer one records its lifting.
func (l *lists) mergeRevocations(jws string, list signed.RevocationList) {
	before := l.inForce()
	if supersedes(list.Claims, l.revocations.Claims) {
		l.Revocations, l.revocations = jws, list
		l.retireKeys()
	}
	l.keep(slices.Concat(list.Revocations, before))
}

// keep has some revocations stay in force beside the list in hand, unless that lifts them.
func (l *lists) keep(more []*trust.Revocation) {
	kept := map[string]trust.Revocation{}
	for _, r := range slices.Concat(pointersTo(l.Kept), more) {
		kept[r.ID] = *r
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
	return slices.Concat(l.revocations.Revocations, pointersTo(l.Kept))
}

func pointersTo(revocations []trust.Revocation) (all []*trust.Revocation) {
	for i := range revocations {
		all = append(all, &revocations[i])
	}
	return all
}

// absorb takes from a stored record what verifies under l's pins and is newer. It
// takes expired lists too, which decide nothing, for the sake of their sequences
// and revocations.
func (l *lists) absorb(stored record) error {
	var longAgo time.Time
	l.learnKeys(stored.Keys)
	if l.subject != nil {
		statement, err := l.openStatement(stored.Statement, longAgo)
		if err == nil {
			l.mergeStatement(stored.Statement, statement)
			l.keep(pointersTo(stored.Kept))
		}
		return err
	}
	var revocations signed.RevocationList
	err := l.open(stored.Revocations, &revocations, 0, longAgo)
	if err == nil {
		l.mergeRevocations(stored.Revocations, revocations)
		l.keep(pointersTo(stored.Kept))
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
	if l.complete() {
		l.movePins([]string{l.allowlist.KeyID, l.revocations.KeyID})
	}
}

// movePins replaces each pin that leads to one of some keys. It trusts no new key.
func (l *lists) movePins(to []string) {
	if len(l.Pins) == 1 && len(l.Keys.Successions) == 0 {
		return
	}
	var reached, unrelated []string
	for _, pin := range l.Pins {
		before := len(reached)
		for _, key := range l.Keys.Follow([]string{pin}) {
			if slices.Contains(to, key.KeyID) {
				reached = append(reached, key.KeyID)
			}
		}
		if len(reached) == before {
			unrelated = append(unrelated, pin)
		}
	}
	l.Pins = append(slices.Compact(slices.Sorted(slices.Values(reached))), unrelated...)
}

func (l *lists) complete() bool { return l.Statement != "" || l.Allowlist != "" && l.Revocations != "" }

// expiresAt is when the first of the lists expires, or long ago without both.
func (l *lists) expiresAt() time.Time {
	return time.Unix(min(l.allowlist.ExpiresAt, l.revocations.ExpiresAt), 0)
}
