package review

import (
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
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

func (m *material) draft(named card.Facts, terms trust.Terms) *draft {
	d := &draft{material: m, terms: terms, named: named}
	d.reopened = without(m.withheld(), func(f card.Fact) bool {
		return named.Contains(f) || terms.Tools != nil && !slices.Contains(terms.Tools, f.Key)
	})
	reported := card.Union(without(m.reports[store.ReportApproved], d.reopened.Contains), named)
	surface := m.surface
	surface.Signatures = m.server.Signatures
	d.facts, d.coverage = card.Union(surface.Facts, reported), trust.NewCoverage(surface, reported, terms)
	return d
}

// usualDraft names the reported facts that wait, and carries the terms over.
func (m *material) usualDraft(now time.Time) *draft {
	pending := m.reports[store.ReportPending]
	tools := card.Union(m.surface.Facts, m.reports[store.ReportApproved], pending).Of(card.KindTool).Keys()
	return m.draft(pending, m.previous().Carried(tools, now))
}

// previous returns the approval whose terms carry over, or the zero one. Of a
// withdrawn approval that is only its choice of tools, which can only narrow.
func (m *material) previous() trust.Ruling {
	if baseline := m.baseline(); baseline != nil {
		return baseline.Ruling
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
	d := m.draft(named, request.Terms)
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

// ruling returns the approval as it would be recorded, but for its id, giver and note.
func (d *draft) ruling(now time.Time) trust.Ruling {
	return trust.Ruling{Org: d.org, ServerID: d.server.ID, Number: d.server.Number, Digest: d.server.Digest, Outcome: trust.Approved, Terms: d.terms, At: now}
}
