package model_test

import "slices"

// This file is the model of a restore. It follows docs/operators/backup.md.

// reach is what a revocation had reached in a history that a restore has taken away.
type reach struct {
	// locators are by organisation.
	locators map[string][]string
	// versions has, by server, the last place in its history that counts as revoked.
	versions map[string]int
}

// carryOver repeats in a backup what has taken trust away in a later world.
func (w *world) carryOver(later *world, locators []string) {
	for _, r := range later.revocations {
		if !slices.Contains(w.revocations, r) {
			w.revocations, w.borrowed[r] = append(w.revocations, r), later.borrowed[r]
		}
		w.carried[r] = w.reachIn(later, r, locators)
	}
	for org, p := range later.policies {
		if !p.monitor || w.policies[org].monitor {
			w.policies[org] = p
		}
	}
	for _, s := range w.servers {
		since := later.server(s.id).acts[len(s.acts):]
		for i, a := range since {
			replaces := func(next act) bool { return next.org == a.org && (next.outcome == rejected) == (a.outcome == rejected) }
			if !slices.ContainsFunc(since[i+1:], replaces) {
				s.repeat(a)
			}
		}
	}
}

func (w *world) reachIn(later *world, r revocation, locators []string) reach {
	reached := reach{map[string][]string{}, map[string]int{}}
	for _, org := range orgs {
		reached.locators[org] = slices.DeleteFunc(slices.Clone(locators), func(l string) bool { return !later.reaches(r, org, l) })
	}
	for _, s := range later.servers {
		last := later.lastRevoked(r, s)
		if restored := w.server(s.id); restored != nil {
			last = min(last, len(restored.history)-1)
		}
		if last >= 0 { // a revoked server that the backup lacks has its id again once it is added
			reached.versions[s.id] = last
		}
	}
	return reached
}

// repeat keeps a refusal, and withdraws an approval that a later one does not hold whole.
func (s *server) repeat(a act) {
	earlier := s.rulings[a.org].approval
	switch {
	case a.outcome != approved:
		s.refuse(a.org, a.outcome)
	case earlier == nil:
	case !isSubset(earlier.covers, a.covers) || !isSubset(earlier.tools(), a.tools()) || earlier.writes && !a.writes || earlier.signer() != a.signer():
		s.refuse(a.org, withdrawn)
	}
}
