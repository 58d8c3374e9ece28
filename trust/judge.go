package trust

import (
	"fmt"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
)

var (
	approved     = []Reason{{ReasonApproved, "The server is approved, and has not grown since."}}
	notApproved  = []Reason{{ReasonNotApproved, "This organisation has not approved the server."}}
	toolsUnknown = Reason{ReasonToolsUnknown, "No source shows the server's tools, so changes to them go unseen."}
	someTools    = Reason{ReasonSomeTools, "The approval covers only the tools in allowed_tools."}
)

// judge applies the rules in their order to one listing. The first step that
// denies ends it.
func (c *Catalog) judge(org string, m match, now time.Time) Decision {
	s, policy := m.server, c.Policy(org)
	d := Decision{Verdict: Deny, ServerID: s.ID, Digest: s.Digest}
	if m.baseline != nil {
		d.Changes, d.MoreChanges = policy.Changes(m.baseline, s), m.baseline.MoreChanges
	}
	if r := c.revoked.ofServer(org, m); r != nil {
		return d.revokedBy(r, org)
	}
	if s.Signature.Status == card.Invalid {
		d.Reasons = []Reason{{ReasonInvalidSignature, "The " + s.signed() + "'s signature is invalid: " + card.Printable(s.Signature.Problem)}}
		return d
	}
	denials, doubts := c.objections(policy, m)
	if len(denials) > 0 {
		d.Reasons = denials
		return d
	}

	d.Verdict, d.Reasons = Review, append(m.doubts(policy, d.Changes, now), doubts...)
	if left := c.restoreDoubts(s); left != nil {
		d.Reasons = slices.Concat(left, d.Reasons)
	}
	if len(d.Reasons) == 0 {
		d.Verdict, d.Reasons, d.Allowed = Allow, approved, m.baseline.Coverage.Allowed
	} else if m.covered && d.heldForEntriesAlone() {
		d.Allowed = m.baseline.Coverage.Allowed
	}
	if len(d.AllowedRedirects) > 0 { // the server could go back to one before a crawl saw it
		d.AllowedRedirects = slices.DeleteFunc(slices.Clone(d.AllowedRedirects), func(url string) bool { return c.revoked.ofURL(org, url) != nil })
	}
	if m.covered {
		d.AllowedEnv = m.baseline.Env
	}
	if m.report != nil && len(m.report.changes) > 0 {
		d.addReport(m.report)
	}

	note := func(reason Reason) { d.Reasons = append(slices.Clip(d.Reasons), reason) }
	if rejection := s.Rejection(org); rejection != nil && d.Verdict == Review {
		note(rejection.explanation())
	}
	if m.baseline != nil && m.baseline.Tools != nil {
		note(someTools)
	}
	if !(Subject{Server: s, Reported: m.reportedTools()}).ToolsShown() {
		note(toolsUnknown)
	}
	return d
}

// heldForEntriesAlone reports whether a host that checks each tool has nothing to fear.
func (d *Decision) heldForEntriesAlone() bool {
	return !slices.ContainsFunc(d.Reasons, func(r Reason) bool { return r.Code != ReasonExpanded && r.Code != ReasonUnreadable }) &&
		!d.Changes.ExpandsBeyondTools()
}

// addReport holds a decision for what a host saw, and leaves allowed what was.
func (d *Decision) addReport(r *report) {
	if d.Verdict == Allow {
		d.Verdict, d.Reasons = Review, nil
	}
	d.Reasons = append(d.Reasons, Reason{ReasonReported, "The server showed more than was approved. " + r.changes[0].Message})
	changes, more := slices.Concat(r.changes, d.Changes).Sorted().Gravest()
	d.Changes, d.MoreChanges = changes, d.MoreChanges+more
}

// objections returns why the policy denies a listing, and why it asks for a review.
func (c *Catalog) objections(p *Policy, m match) (denials, doubts []Reason) {
	denials = p.Require.failures(m)
	for _, finding := range c.findings(p, m) {
		if finding.Verdict == Review {
			doubts = append(doubts, finding.Reason)
		} else {
			denials = append(denials, finding.Reason)
		}
	}
	return denials, doubts
}

// doubts returns every reason to have a person look at the listing.
func (m match) doubts(policy *Policy, changes card.Changes, now time.Time) []Reason {
	var reasons []Reason
	switch {
	case m.baseline == nil:
		reasons = notApproved
	case changes.Expands():
		reasons = append(reasons, Reason{ReasonExpanded, "The server has grown since it was approved. " + changes[0].Message})
	case !m.covered:
		reasons = append(reasons, Reason{ReasonNotApproved, "The approval does not cover this address."})
	}
	if m.baseline != nil && m.baseline.Expired(now) {
		reasons = append(reasons, Reason{ReasonExpired, fmt.Sprintf("The approval expired at %s.", Timestamp(m.baseline.ExpiresAt))})
	}
	if m.objection.Code != "" {
		reasons = append(reasons, m.objection)
	}
	if method := m.unreadable(); method != "" {
		reasons = append(reasons, Reason{ReasonUnreadable, "The server's answer to " + method + " cannot be read whole, so only a host that checks each entry may use it."})
	}
	switch s := m.server; {
	case s.Delisted:
		reasons = append(reasons, Reason{ReasonDelisted, "The server is no longer listed where we found it."})
	case s.Source != "" && m.endpoint == "": // a package or command, which an index that is down must not stop
	case now.Sub(s.SeenAt) > policy.maxAge():
		reasons = append(reasons, Reason{ReasonStale, fmt.Sprintf("The server was last seen whole at %s.", Timestamp(s.SeenAt))})
	}
	return reasons
}

// unreadable returns a method whose answer could hold what nobody approved. An approval
// of only some tools leaves out the unread ones as it does the rest.
func (m match) unreadable() string {
	for _, method := range m.server.Unreadable {
		if m.baseline == nil || m.baseline.Tools == nil || method != "tools/list" {
			return method
		}
	}
	return ""
}

// Timestamp writes a time as our sentences give it.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
