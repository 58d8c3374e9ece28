package trust

import (
	"cmp"
	"fmt"
	"time"

	"github.com/carded-mcp/carded/card"
)

// DefaultMaxAge is how long facts count without being seen again.
const DefaultMaxAge = 72 * time.Hour

// Decide answers a host of an organisation. The result shares memory with the
// catalog and must not be changed.
func (c *Catalog) Decide(org string, q Question, now time.Time) Decision {
	var buffer [4]match
	matches := c.matches(buffer[:0], org, q)
	best := 0
	for _, m := range matches {
		best = max(best, m.rank())
	}

	// Among approved listings the strictest answer counts, so that one cannot
	// mask what another has seen. Among the rest the oldest does.
	var chosen match
	decision := Decision{Verdict: Deny, Reasons: unknown}
	for _, m := range matches {
		if m.rank() < best {
			continue
		}
		d := c.judge(org, m, now)
		older := chosen.server == nil || m.server.Position < chosen.server.Position
		if stricter := d.strictness() - decision.strictness(); chosen.server == nil || m.granted && stricter > 0 || older && (!m.granted || stricter == 0) {
			chosen, decision = m, d
		}
	}
	if r := cmp.Or(c.revoked.ofQuestion(org, q), c.revoked.ofMatches(org, matches)); r != nil {
		return Decision{Verdict: Deny, Reasons: []Reason{r.reason()}, ServerID: decision.ServerID, Digest: decision.Digest}
	}
	return decision
}

var (
	unknown      = []Reason{{ReasonUnknown, "No server that this organisation knows of is listed there."}}
	approved     = []Reason{{ReasonApproved, "The server is approved, and has not grown since."}}
	toolsUnknown = Reason{ReasonToolsUnknown, "No source shows the server's tools, so changes to them go unseen."}
)

func (d Decision) strictness() int {
	strictness := 2 * d.Verdict.severity()
	if d.Verdict == Review && len(d.AllowedTools) == 0 {
		strictness++
	}
	return strictness
}

// Standing is the decision on a server as a whole rather than on one address.
func (c *Catalog) Standing(org string, s *Server, now time.Time) Decision {
	consent := s.Consent(org)
	decision := c.judge(org, match{server: s, consent: consent, granted: consent != nil}, now)
	// It is revoked as a whole when every way of reaching it is.
	var revocation *Revocation
	for _, q := range s.questions() {
		if revocation = c.revoked.ofQuestion(org, q); revocation == nil {
			break
		}
	}
	if revocation != nil {
		return Decision{Verdict: Deny, Reasons: []Reason{revocation.reason()}, ServerID: s.ID, Digest: s.Digest}
	}
	return decision
}

// questions returns one question for each way of reaching the server. That for
// a template matches nothing.
func (s *Server) questions() []Question {
	var all []Question
	add := func(url, purl, command string) {
		q, _ := ParseQuestion(url, purl, command)
		all = append(all, q)
	}
	for _, endpoint := range s.Endpoints {
		add(endpoint.URL, "", "")
	}
	for _, purl := range s.Packages {
		add("", purl, "")
	}
	for _, command := range s.Commands {
		add("", "", command)
	}
	return all
}

// judge applies the rules in their order to one listing. The first that denies
// ends it; all that ask for a review are given.
func (c *Catalog) judge(org string, m match, now time.Time) Decision {
	s := m.server
	d := Decision{Verdict: Deny, ServerID: s.ID, Digest: s.Digest}
	if m.consent != nil {
		d.Changes = m.consent.Changes
	}
	if r := c.revoked.ofServer(org, s, m.consent); r != nil {
		d.Reasons = []Reason{r.reason()}
		return d
	}
	if s.Signature.Status == card.Invalid {
		d.Reasons = []Reason{{ReasonInvalidSignature, "The card's signature is invalid: " + card.Printable(s.Signature.Problem)}}
		return d
	}

	d.Verdict, d.Reasons = Review, m.doubts(now)
	switch {
	case len(d.Reasons) == 0:
		d.Verdict, d.Reasons, d.AllowedTools = Allow, approved, m.consent.Grant.Tools
	case m.granted && len(d.Reasons) == 1 && d.Reasons[0].Code == ReasonExpanded && !d.Changes.ExpandsBeyondTools():
		d.AllowedTools = m.consent.Grant.Tools
	}
	if !s.ToolsKnown {
		d.Reasons = append(d.Reasons[:len(d.Reasons):len(d.Reasons)], toolsUnknown)
	}
	return d
}

// doubts returns every reason to have a person look at the listing.
func (m match) doubts(now time.Time) []Reason {
	var reasons []Reason
	switch {
	case m.consent == nil:
		reasons = append(reasons, Reason{ReasonNotApproved, "This organisation has not approved the server."})
	case m.consent.Changes.Expands():
		reasons = append(reasons, Reason{ReasonExpanded, "The server has grown since it was approved. " + m.consent.Changes[0].Message})
	case !m.granted:
		reasons = append(reasons, Reason{ReasonNotApproved, "The approval does not cover this address."})
	}
	if m.objection.Code != "" {
		reasons = append(reasons, m.objection)
	}
	switch s := m.server; {
	case s.Delisted:
		reasons = append(reasons, Reason{ReasonDelisted, "The server's origin no longer lists it."})
	case s.OriginID == "" && m.endpoint == "": // a package or command, which nobody crawls
	case now.Sub(s.SeenAt) > DefaultMaxAge:
		reasons = append(reasons, Reason{ReasonStale, fmt.Sprintf("The server was last seen whole at %s.", s.SeenAt.UTC().Format(time.RFC3339))})
	}
	return reasons
}
