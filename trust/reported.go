package trust

import (
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
)

// DecideOnReport answers a host that says what a server showed it: its tools,
// prompts, templates and instructions. It also returns those of the facts that
// the approval does not hold, unless they are an earlier release's, which the review of
// the current one must not take for its own. A report bears on this one answer and no other.
func (c *Catalog) DecideOnReport(org string, q Question, seen card.Facts, now time.Time) (Decision, card.Facts) {
	decision, m := c.decide(org, q, &seen, now)
	if m.server == nil || m.server.earlier || decision.Has(ReasonRevoked) {
		return c.Soften(org, decision), nil
	}
	return c.Soften(org, decision), m.report.unseen
}

// report is what a host saw, held against an approval.
type report struct {
	tools   []card.ToolSummary
	unseen  card.Facts
	changes card.Changes
}

// newReport takes a nil baseline for a server that was never approved.
func newReport(seen card.Facts, baseline *Baseline) *report {
	if baseline == nil {
		return &report{tools: seen.Tools(), unseen: slices.Clone(seen)}
	}
	r := &report{tools: seen.Tools(), unseen: baseline.Coverage.Unseen(seen)}
	r.changes = card.ReportChanges(r.unseen, baseline.Coverage.knowsSubject).Brief()
	return r
}

// knowsSubject reports whether the approval saw any form of a fact's subject.
func (c *Coverage) knowsSubject(fact card.Fact) bool {
	if fact.Kind == card.KindInstructions {
		return len(c.AllowedInstructions) > 0
	}
	allowed := c.definitions(fact.Kind)
	return allowed != nil && allowed.Names(fact.Key) || fact.Kind == card.KindTool && c.Withheld.Names(fact.Key)
}

// subject returns the server as a policy's rules see it.
func (m match) subject() Subject {
	subject := Subject{Server: m.server, Reported: m.reportedTools(), ReportedScopes: m.reportedScopes(), Locator: m.endpoint + m.launch, Vouching: m.vouching()}
	subject.anyRelease, subject.otherRelease = m.anyRelease, m.otherRelease
	if m.report == nil {
		subject.Revision = m.server.revision
	}
	if m.server.earlier {
		subject.Release = m.server.Number
	}
	return subject
}

func (m match) reportedScopes() []string {
	if m.baseline == nil {
		return nil
	}
	return m.baseline.Coverage.ReportedScopes
}

// AllScopes returns every scope that a policy must judge.
func (s Subject) AllScopes() []string {
	if len(s.ReportedScopes) == 0 {
		return s.Scopes
	}
	return united(s.Scopes, s.ReportedScopes)
}

// reportedTools are those from hosts that count for a match.
func (m match) reportedTools() (tools []card.ToolSummary) {
	if m.baseline != nil {
		tools = m.baseline.Coverage.Reported
	}
	if m.report != nil {
		return slices.Concat(tools, m.report.tools)
	}
	return tools
}

// ToolsShown reports whether any source, a host included, has shown the tools.
func (s Subject) ToolsShown() bool { return s.ToolsKnown || len(s.Reported) > 0 }
