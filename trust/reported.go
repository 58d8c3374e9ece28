package trust

import (
	"fmt"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
)

// DecideOnReport answers a host that says what a server showed it: its tools,
// prompts, templates and instructions. It also returns those of the facts that
// the approval does not hold. A report bears on this one answer and no other.
func (c *Catalog) DecideOnReport(org string, q Question, seen card.Facts, now time.Time) (Decision, card.Facts) {
	decision, m := c.decide(org, q, &seen, now)
	if m.server == nil || decision.Has(ReasonRevoked) {
		return c.Policy(org).soften(decision), nil
	}
	return c.Policy(org).soften(decision), m.report.unseen
}

// report is what a host saw, held against an approval.
type report struct {
	tools   []card.ToolSummary
	unseen  card.Facts
	changes card.Changes
}

// newReport takes a nil consent for a server that was never approved.
func newReport(seen card.Facts, baseline *Baseline) *report {
	if baseline == nil {
		return &report{tools: seen.Tools(), unseen: slices.Clone(seen)}
	}
	r := &report{tools: seen.Tools(), unseen: baseline.Coverage.Unseen(seen)}
	for _, fact := range r.unseen {
		r.changes = append(r.changes, baseline.Coverage.describe(fact))
	}
	return r
}

// describe says what is new about a fact, from fingerprints alone.
func (g *Coverage) describe(fact card.Fact) card.Change {
	known := map[card.Kind]bool{
		card.KindTool:         g.AllowedTools.Names(fact.Key) || g.Withheld.Names(fact.Key),
		card.KindPrompt:       g.AllowedPrompts.Names(fact.Key),
		card.KindTemplate:     g.AllowedTemplates.Names(fact.Key),
		card.KindInstructions: len(g.AllowedInstructions) > 0,
	}[fact.Kind]
	event, how := "added", "that the approval does not have"
	if known {
		event, how = "changed", "in a form that the approval does not have"
	}
	return card.Change{
		Rule: card.Rule(string(fact.Kind) + "." + event), Effect: card.Expands, Kind: fact.Kind, Subject: fact.Key,
		Message: fmt.Sprintf("A host saw the %s %s.", fact.Describe(), how),
	}
}

// subject returns the server as a policy's rules see it.
func (m match) subject() Subject {
	subject := Subject{Server: m.server, Reported: m.reportedTools(), Locator: m.endpoint + m.launch, Vouching: m.vouching()}
	if m.report == nil {
		subject.Revision = m.server.revision
	}
	return subject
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
