package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// refusals returns, newest first, every refusal since the last approval, and the
// earlier ones of whatever is on offer again.
func (m *material) refusals() (all []v1.Refusal) {
	baseline := m.baseline()
	onOffer := card.Union(m.surface.Facts, m.reports[store.ReportPending], m.refused())
	if baseline != nil {
		onOffer = without(onOffer, baseline.Coverage.Allows)
	}
	lastApproval := m.lastApproval()
	for i, ruling := range slices.Backward(m.rulings) {
		sameVersion := ruling.Digest == m.server.Digest && (baseline == nil || baseline.Digest != ruling.Digest)
		if ruling.Outcome != trust.Approved && (i > lastApproval || sameVersion || slices.ContainsFunc(onOffer, turnedDownBy(ruling))) {
			all = append(all, v1.Refusal{Ruling: ruling.Ruling, Message: m.describeRefusal(ruling)})
		}
	}
	return all
}

// turnedDownBy returns a test of whether a rejection named a reported fact. Such facts
// are stored as what the rejection withheld.
func turnedDownBy(rejection trust.Baseline) func(card.Fact) bool {
	return func(f card.Fact) bool {
		return rejection.Coverage.Withheld.Contains(trust.Definition{Name: f.Key, Fingerprint: f.Fingerprint})
	}
}

// turnedDown returns the coverage under which a rejection keeps its reported facts.
func turnedDown(facts card.Facts) trust.Coverage {
	all := paging.Map(facts, func(f card.Fact) trust.Definition { return trust.Definition{Name: f.Key, Fingerprint: f.Fingerprint} })
	slices.SortStableFunc(all, func(a, b trust.Definition) int { return strings.Compare(a.Name, b.Name) })
	return trust.Coverage{Withheld: all}
}

func (m *material) describeRefusal(ruling trust.Baseline) string {
	who, when := card.Printable(ruling.By), trust.Timestamp(ruling.At)
	if ruling.Outcome == trust.Withdrawn {
		return fmt.Sprintf("%s withdrew the approval at %s.", who, when)
	}
	what := fmt.Sprintf("an earlier version (%s)", ruling.Digest.Short())
	if ruling.Digest == m.server.Digest {
		what = "this version"
	}
	names := paging.Map(ruling.Coverage.Withheld, func(d trust.Definition) string { return card.Quote(cmp.Or(d.Name, "instructions")) })
	reported := "what hosts reported"
	if len(names) > 0 {
		reported += " (" + some(slices.Compact(names)) + ")"
	}
	switch {
	case m.wasApprovedBefore(ruling):
		what = reported
	case len(names) > 0:
		what += ", with " + reported + ","
	}
	return fmt.Sprintf("%s rejected %s at %s.", who, what, when)
}

// wasApprovedBefore reports whether the version that a rejection names was the
// approved one then, so that only reported facts were turned down.
func (m *material) wasApprovedBefore(rejection trust.Baseline) (approved bool) {
	for _, ruling := range m.rulings {
		if ruling.ID == rejection.ID {
			break
		}
		if ruling.Outcome != trust.Rejected {
			approved = ruling.Outcome == trust.Approved && ruling.Digest == rejection.Digest
		}
	}
	return approved
}

// overruled returns the latest refusal that the approval would undo, if any.
func (d *draft) overruled() (refusal trust.Baseline, found bool) {
	lastApproval := d.lastApproval()
	for i, ruling := range slices.Backward(d.rulings) {
		inForce := i > lastApproval && (ruling.Outcome == trust.Withdrawn || ruling.Digest == d.server.Digest && !d.wasApprovedBefore(ruling))
		if inForce || ruling.Outcome == trust.Rejected && slices.ContainsFunc(d.newlyAllowed(), turnedDownBy(ruling)) {
			return ruling, true
		}
	}
	return refusal, false
}

func (d *draft) newlyAllowed() card.Facts {
	baseline := d.baseline()
	return without(d.facts, func(f card.Fact) bool { return !d.coverage.Allows(f) || baseline != nil && baseline.Coverage.Allows(f) })
}
