package model_test

import "slices"

// answer is a decision as it is when enforced.
type answer struct {
	verdict verdict
	revoked bool
	// listings are the servers that it rests on.
	listings []*server
}

// given returns the verdict that a host gets under a policy.
func (a answer) given(p policy) verdict {
	if p.monitor && !a.revoked {
		return allow
	}
	return a.verdict
}

// decide answers a host that asks about a locator, and may say which tools it saw there.
func (w *world) decide(org, locator string, seen ...string) answer {
	all := w.listings(org, locator)
	a := answer{verdict: deny, listings: best(all, org, locator)}
	a.revoked = w.isRevoked(org, locator) ||
		slices.ContainsFunc(a.listings, func(s *server) bool { return w.revokes(org, s, w.names) }) ||
		isAddress(locator) && slices.ContainsFunc(all, func(s *server) bool { return w.revokes(org, s, revocation.namesWhatRuns) })
	if a.revoked || len(all) == 0 {
		return a
	}
	// The strictest approved listing counts, or else the oldest.
	a.verdict = w.judge(org, a.listings[0], locator, seen)
	for _, s := range a.listings {
		if s.isApprovedFor(org, locator) {
			a.verdict = max(a.verdict, w.judge(org, s, locator, seen))
		}
	}
	return a
}

func (s *server) isApprovedFor(org, locator string) bool {
	approval := s.rulings[org].approval
	return approval != nil && slices.Contains(approval.covers, locator)
}

// listings returns the servers that speak for a locator: those on its site, and those approved for it.
func (w *world) listings(org, locator string) (all []*server) {
	var standing []*server
	for _, s := range w.servers {
		if !s.isVisibleTo(org) || !slices.Contains(s.current().locators(), locator) || !isOn(s.site, locator) && !s.isApprovedFor(org, locator) {
			continue
		}
		all = append(all, s)
		// A publisher's revocation leaves another's listing of what is not the publisher's own untouched.
		byOthers := func(r revocation, org string, s *server) bool { return r.publisher == "" && w.names(r, org, s) }
		if isOn(s.site, locator) || !w.revokes(org, s, w.names) || w.revokes(org, s, byOthers) {
			standing = append(standing, s)
		}
	}
	if len(standing) > 0 {
		return standing
	}
	return all
}

// best keeps the listings that are approved for the locator, or else those approved at all, or else all.
func best(listings []*server, org, locator string) []*server {
	for _, isWorse := range []func(*server) bool{
		func(s *server) bool { return !s.isApprovedFor(org, locator) },
		func(s *server) bool { return s.rulings[org].approval == nil },
	} {
		if better := slices.DeleteFunc(slices.Clone(listings), isWorse); len(better) > 0 {
			return better
		}
	}
	return listings
}

// judge gives the verdict on one listing that is not revoked.
func (w *world) judge(org string, s *server, locator string, seen []string) verdict {
	e, p, approval := s.current(), w.policies[org], s.rulings[org].approval
	tools := slices.Concat(e.tools(), seen)
	if approval != nil {
		tools = append(tools, approval.reported...)
	}
	switch {
	case e.broken, p.needsSigner && !e.isTrusted(), p.noDeleting && slices.Contains(tools, "delete"):
		return deny
	case !s.isApprovedFor(org, locator), !approval.holds(e), !isSubset(seen, approval.tools()):
		return review
	case p.noDeleting && len(tools) == 0: // the rule cannot be checked
		return review
	}
	return allow
}

// revokes reports whether a revocation that holds for an organisation touches a server in some way.
func (w *world) revokes(org string, s *server, touches func(revocation, string, *server) bool) bool {
	return slices.ContainsFunc(w.revocations, func(r revocation) bool {
		isMakers := r.publisher == "" || r.publisher == s.originID || r.site != ""
		return r.holdsFor(org) && isMakers && touches(r, org, s)
	})
}

// names reports whether the target is the server, its site, its signer, or a version that
// it has had since its approval.
func (w *world) names(r revocation, org string, s *server) bool {
	since := 0
	if approval := s.rulings[org].approval; approval != nil {
		since = approval.version
	}
	return r.namesWhole(s) || r.namesWhatRuns(org, s) || w.lastRevoked(r, s) >= since
}

// lastRevoked returns the last place in a server's history that has the revoked version, or -1.
func (w *world) lastRevoked(r revocation, s *server) int {
	last, found := w.carried[r].versions[s.id]
	if !found {
		last = -1
	}
	for i, e := range s.history {
		if e.surface() == r.surface {
			last = max(last, i)
		}
	}
	return last
}

func (r revocation) namesWhole(s *server) bool {
	return r.serverID == s.id || r.site != "" && r.site == s.site
}

// namesWhatRuns reports whether the target is the server's current version or signer.
func (r revocation) namesWhatRuns(_ string, s *server) bool {
	return r.surface == s.current().surface() || r.signer != "" && r.signer == s.current().signer()
}

// isRevoked reports whether a locator is denied whoever lists it.
func (w *world) isRevoked(org, locator string) bool {
	return slices.ContainsFunc(w.revocations, func(r revocation) bool { return r.holdsFor(org) && w.reaches(r, org, locator) })
}

func (w *world) reaches(r revocation, org, locator string) bool {
	if r.locator == locator || isOn(r.site, locator) || slices.Contains(w.carried[r].locators[org], locator) || slices.Contains(w.borrowed[r][org], locator) {
		return true
	}
	return slices.ContainsFunc(w.servers, func(s *server) bool {
		isLaunch := !isAddress(locator) && r.publisher == "" && s.isVisibleTo(org)
		return r.namesWhole(s) && s.everListed(locator) && (isOn(s.site, locator) || isLaunch)
	})
}

// borrowedBy returns, by organisation, the addresses on other sites for which the servers that a
// new revocation names are approved. They stay denied there, unless a publisher made it.
func (w *world) borrowedBy(r revocation) map[string][]string {
	borrowed := map[string][]string{}
	for _, s := range w.servers {
		for _, org := range orgs {
			if foreign := s.current().foreign; r.publisher == "" && r.namesWhole(s) && s.isApprovedFor(org, foreign) {
				borrowed[org] = append(borrowed[org], foreign)
			}
		}
	}
	return borrowed
}

// applyPolicy approves what an organisation's trusted signer signed, unless a person must see it.
func (w *world) applyPolicy(org string, s *server) {
	e, last := s.current(), s.rulings[org]
	if !w.policies[org].automatic || !s.isVisibleTo(org) || !e.isTrusted() || !e.tagged || last.refused ||
		w.revokes(org, s, w.names) || slices.ContainsFunc(e.locators(), func(l string) bool { return w.isRevoked(org, l) }) ||
		w.judge(org, s, e.own, nil) == deny {
		return
	}
	earlier := last.approval
	if earlier == nil {
		earlier = &approval{}
	} else if earlier.holds(e) || !e.continues(earlier.edition) {
		return
	}
	if e.extra && !slices.Contains(earlier.tools(), "extra") || e.foreign != "" && e.foreign != earlier.foreign {
		return
	}
	s.approve(org, slices.DeleteFunc(e.locators(), func(l string) bool { return l == e.launch && !slices.Contains(earlier.covers, l) }), nil)
}
