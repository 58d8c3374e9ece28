package trust

import (
	"cmp"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
)

// Decide answers a host of an organisation. The result shares memory with the
// catalog and must not be changed.
func (c *Catalog) Decide(org string, q Question, now time.Time) Decision {
	decision, m := c.decide(org, q, nil, now)
	if q.launch != nil {
		decision.Run = c.run(org, q, &decision, m, now)
	}
	return c.Soften(org, decision)
}

var unknown = []Reason{{ReasonUnknown, "No server that this organisation knows of is listed there."}}

// decide returns the decision as it is when enforced, and the listing behind it.
// If the question came with what a host saw, every listing is held against that.
func (c *Catalog) decide(org string, q Question, seen *card.Facts, now time.Time) (Decision, match) {
	var buffer [2]match
	return c.decideAmong(c.matches(buffer[:0], org, q), org, q, seen, now)
}

// decideAmong is [Catalog.decide] for the listings that the question leads to.
func (c *Catalog) decideAmong(matches []match, org string, q Question, seen *card.Facts, now time.Time) (Decision, match) {
	matches = c.revoked.withoutWithdrawn(org, matches)
	best := 0
	for i := range matches {
		matches[i].objectIfRetired(now)
	}
	for _, m := range matches {
		best = max(best, m.rank())
	}
	// What a host sees is held only against a signed-in listing, if there is one: an
	// anonymous one lacks the real tools, and would hold them all.
	anySignedIn := slices.ContainsFunc(matches, func(m match) bool { return m.rank() == best && m.isSignedIn() })

	// Among approved listings the strictest answer counts, so that one cannot
	// mask what another has seen. Among the rest, and among equal answers, a signed-in
	// listing does, and then the oldest.
	var chosen match
	decision := Decision{Verdict: Deny, Reasons: unknown}
	for _, m := range matches {
		if m.rank() < best || m.near {
			continue
		}
		if seen != nil && m.isSignedIn() == anySignedIn {
			m.report = newReport(*seen, m.baseline)
		}
		d := c.judge(org, m, now)
		stricter := 0
		if m.covered {
			stricter = d.strictness() - decision.strictness()
		}
		if chosen.server == nil || stricter > 0 || stricter == 0 && m.precedes(chosen) {
			chosen, decision = m, d
		}
	}
	if chosen.server == nil && q.launch != nil {
		decision.Reasons = c.explainUnknown(org, q.launch)
		if r := c.revoked.ofRelative(org, q.launch); r != nil {
			decision = decision.revokedBy(r, org)
		}
	}
	if r := cmp.Or(c.revoked.ofQuestion(org, q), c.revoked.ofMatches(org, matches, best)); r != nil {
		decision = decision.revokedBy(r, org)
	}
	return decision, chosen
}

// revokedBy keeps the changes, which an approval would cover once r is lifted.
func (d Decision) revokedBy(r *Revocation, org string) Decision {
	return Decision{Verdict: Deny, Reasons: []Reason{r.Explanation(org)}, ServerID: d.ServerID, Digest: d.Digest, Changes: d.Changes, MoreChanges: d.MoreChanges}
}

func (d Decision) strictness() int {
	switch {
	case d.Has(ReasonRevoked):
		return 4
	case d.Verdict == Deny:
		return 3
	case d.Verdict == Review && len(d.AllowedTools) == 0:
		return 2
	case d.Verdict == Review:
		return 1
	}
	return 0
}

// Soften applies monitor mode, which lets everything through but what is revoked.
// Under the hold anything may have been revoked, so it lets nothing through.
func (c *Catalog) Soften(org string, d Decision) Decision {
	switch {
	case d.Verdict == Allow || !c.Policy(org).Monitor || d.Has(ReasonRevoked):
	case c.held && !d.Has(ReasonHeld):
		d.Verdict, d.Reasons = Review, slices.Concat([]Reason{held}, d.Reasons)
	case !c.held:
		d.Reasons = slices.Concat([]Reason{{ReasonMonitored, "The policy only monitors. Enforced, the answer would be " + string(d.Verdict) + "."}}, d.Reasons)
		d.Verdict, d.WouldBe = Allow, d.Verdict
	}
	return d
}
