package review

import (
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// draft is an approval that is worked out, and not yet recorded.
type draft struct {
	*material
	terms trust.Terms
	// named are the reported facts that the approval names.
	named card.Facts
	// reopened were withheld by name, and the terms no longer leave that name out. They
	// are allowed only once an approval names their ids, so until then they wait again.
	reopened card.Facts
	// facts are all that the approval is given with, the tools that it leaves out too.
	facts    card.Facts
	coverage trust.Coverage
}

func (m *material) draft(named card.Facts, terms trust.Terms, now time.Time) *draft {
	d := &draft{material: m, terms: terms, named: named}
	d.reopened = without(m.withheld(), func(f card.Fact) bool {
		return named.Contains(f) || terms.Tools != nil && !slices.Contains(terms.Tools, f.Key)
	})
	reported := card.Union(without(m.reports[store.ReportApproved], d.reopened.Contains), named)
	surface := m.surface
	surface.Signatures = m.server.Signatures
	d.facts, d.coverage = card.Union(surface.Facts, reported), trust.NewCoverage(surface, reported, terms)
	d.coverage.Inherit(m.baseline(), now)
	d.coverage.AllowAlso(m.unseenTools(), terms)
	return d
}

// unseenTools returns what was approved for an earlier release of a local server whose
// candidate nobody has run. It stays allowed, so that a guard which moves to the
// candidate keeps every tool whose text is unchanged.
func (m *material) unseenTools() trust.Allowed {
	if m.compared == nil || m.server.Source != trust.SourceAdmin || m.server.ToolsKnown {
		return trust.Allowed{}
	}
	return m.compared.Coverage.Allowed
}

// toolNames returns the sorted names of the tools among some facts, and of the unseen ones.
func (m *material) toolNames(facts card.Facts) []string {
	names := facts.Of(card.KindTool).Keys()
	for _, tool := range m.unseenTools().AllowedTools {
		names = append(names, tool.Name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// approved returns the approval as it would be recorded, but for its id, giver and note.
func (d *draft) approved(now time.Time) trust.Baseline {
	ruling := trust.Ruling{Org: d.org, ServerID: d.server.ID, Number: d.server.Number, Digest: d.server.Digest, Outcome: trust.Approved, Terms: d.terms, At: now}
	return trust.Baseline{Ruling: ruling, Coverage: d.coverage}
}

// rules returns which commands the approval allows. It fails on terms that fit none.
func (d *draft) rules() (rules []*launch.Rule, err error) {
	approved := d.approved(time.Time{})
	for _, l := range d.coverage.Launches {
		rule, err := approved.RuleFor(l)
		if err != nil {
			return nil, failure.New(failure.Invalid, "%s: %v", card.Quote(l.Command), err)
		}
		if rule != nil {
			rules = append(rules, rule)
		}
	}
	if len(rules) == 0 && len(d.terms.Args) > 0 {
		return nil, failure.New(failure.Invalid, "the server has no command or package that arguments could be given to")
	}
	if holdsSecret(d.terms, rules) {
		return nil, failure.New(failure.Invalid, "the terms seem to hold a secret, which would be stored and sent to every host: leave its placeholder without values")
	}
	return rules, nil
}

// usualDraft names the reported facts that wait, and carries the terms over.
func (m *material) usualDraft(now time.Time) *draft {
	pending := m.reports[store.ReportPending]
	tools := m.toolNames(card.Union(m.surface.Facts, m.reports[store.ReportApproved], pending))
	return m.draft(pending, m.previous().Carried(tools, now), now)
}

// previous returns the approval whose terms carry over, or the zero one. Among several
// releases it is that of the one that the candidate is compared with. Of a withdrawn
// approval that is only its choice of tools, which can only narrow.
func (m *material) previous() trust.Ruling {
	if m.compared != nil {
		return m.compared.Ruling
	}
	if i := m.lastApproval(); i >= 0 {
		return trust.Ruling{Terms: trust.Terms{Tools: m.rulings[i].Tools}}
	}
	return trust.Ruling{}
}

// requested returns the draft that a request asks for, if what it reviewed still holds.
func (m *material) requested(request v1.ApprovalRequest, now time.Time) (*draft, error) {
	named, err := m.stillHolds(request.Reviewed)
	if err != nil {
		return nil, err
	}
	if err := request.Check(now); err != nil {
		return nil, failure.BadInput(err)
	}
	d := m.draft(named, request.Terms, now)
	if _, err := d.rules(); err != nil {
		return nil, err
	}
	if err := d.checkVarying(); err != nil {
		return nil, err
	}
	if len(d.coverage.Earlier) > trust.MaxReleases {
		return nil, failure.New(failure.Conflict, "%d earlier releases are approved, which is the most that a server can have: retire some first", trust.MaxReleases)
	}
	refused := m.refused()
	if i := slices.IndexFunc(named, func(f card.Fact) bool { return refused.Contains(f) && !d.coverage.Allows(f) }); i >= 0 {
		return nil, failure.New(failure.Invalid, "the %s is taken up, but the terms leave that tool out: choose the tool too, which allows every form of it that the review shows", named[i].Describe())
	}
	for _, name := range request.Tools {
		if d.coverage.AllowedTools.Names(name) {
			continue
		}
		if others := card.Union(refused, m.reports[store.ReportPending]).About(card.KindTool, name); len(others) > 0 {
			return nil, failure.New(failure.Invalid, "only hosts have seen the tool %s, so the approval must also name the reported fact %s", card.Quote(name), others[0].ID().Short())
		}
		return nil, failure.New(failure.Invalid, "what was reviewed has no tool %s", card.Quote(name))
	}
	return d, nil
}
