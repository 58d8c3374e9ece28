package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// refusals returns, newest first, every refusal since the last approval, and the
// earlier ones of whatever is on offer again.
func (m *material) refusals() (all []v1.Refusal) {
	if !m.wasEverRefused() {
		return nil
	}
	baseline := m.baseline()
	onOffer := card.Union(m.growth(), m.reports[store.ReportPending], m.refused())
	lastApproval := m.lastApproval()
	for i, ruling := range slices.Backward(m.rulings) {
		sameVersion := ruling.Digest == m.server.Digest && (baseline == nil || baseline.Digest != ruling.Digest)
		if m.retiresListed(ruling) || isRefusal(ruling) && (i > lastApproval || sameVersion || slices.ContainsFunc(onOffer, turnedDownBy(ruling))) {
			all = append(all, v1.Refusal{Ruling: ruling.Ruling, Message: m.describeRefusal(ruling)})
		}
	}
	return all
}

func (m *material) wasEverRefused() bool {
	return slices.ContainsFunc(m.rulings, func(r trust.Baseline) bool { return r.Outcome != trust.Approved })
}

func isRefusal(r trust.Baseline) bool {
	return r.Outcome == trust.Rejected || r.Outcome == trust.Withdrawn
}

// retiresListed reports whether a ruling retired a release that the server lists now,
// and that has not been approved since.
func (m *material) retiresListed(ruling trust.Baseline) bool {
	isIt := func(pkg launch.Package) bool {
		return pkg.String() == ruling.Release && !slices.ContainsFunc(m.approvedReleases(), func(r trust.ApprovedRelease) bool { return r.Package == pkg && r.RetiresAt.IsZero() })
	}
	return ruling.Outcome == trust.Retired && slices.ContainsFunc(trust.ReleasesOf(m.server.Launches()), isIt)
}

func (m *material) approvedReleases() []trust.ApprovedRelease {
	if m.baseline() == nil {
		return nil
	}
	return m.baseline().Releases()
}

// growth returns the facts of the current version that need an approval.
func (m *material) growth() card.Facts {
	var changes card.Changes
	if m.compared != nil {
		changes = m.compared.Changes
	} else {
		changes = card.Diff(card.Surface{}, card.Surface{Facts: m.surface.Facts})
	}
	grown := map[subject]bool{}
	for _, change := range changes {
		grown[subject{change.Kind, change.Subject}] = grown[subject{change.Kind, change.Subject}] || change.Effect == card.Expands
	}
	return without(m.surface.Facts, func(f card.Fact) bool { return !grown[subject{f.Kind, f.Key}] })
}

// turnedDown returns the coverage in which a rejection keeps what it refused: the
// version's growth, and the reported facts that it names.
func (m *material) turnedDown(reported card.Facts) trust.Coverage {
	withheld := paging.Map(reported, func(f card.Fact) trust.Definition { return trust.Definition{Name: f.Key, Fingerprint: f.Fingerprint} })
	slices.SortStableFunc(withheld, func(a, b trust.Definition) int { return strings.Compare(a.Name, b.Name) })
	return trust.Coverage{Withheld: withheld, Refused: slices.SortedFunc(slices.Values(m.growth().IDs()), card.Fingerprint.Compare)}
}

// turnedDownBy returns a test of whether a rejection refused a fact. A reported one
// counts by its name, so that one more space does not make it a stranger.
func turnedDownBy(rejection trust.Baseline) func(card.Fact) bool {
	return func(f card.Fact) bool {
		_, inVersion := slices.BinarySearchFunc(rejection.Coverage.Refused, f.ID(), card.Fingerprint.Compare)
		return inVersion || f.Kind.ReadByModel() && rejection.Coverage.Withheld.Names(f.Key)
	}
}

func not(test func(card.Fact) bool) func(card.Fact) bool {
	return func(f card.Fact) bool { return !test(f) }
}

func (m *material) describeRefusal(ruling trust.Baseline) string {
	who, when := card.Printable(ruling.By), trust.Timestamp(ruling.At)
	if ruling.Outcome == trust.Retired {
		return fmt.Sprintf("%s retired this release at %s, with effect from %s.", who, when, trust.Timestamp(ruling.ExpiresAt))
	}
	if ruling.Outcome == trust.Withdrawn {
		return fmt.Sprintf("%s withdrew the approval at %s.", who, when)
	}
	what := fmt.Sprintf("an earlier version (%s)", ruling.Digest.Short())
	if ruling.Digest == m.server.Digest {
		what = "this version"
	} else if again := without(m.growth(), not(turnedDownBy(ruling))); len(again) > 0 {
		what += ", which also had " + some(paging.Map(again, func(f card.Fact) string { return "the " + f.Describe() })) + ","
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
		what = strings.TrimSuffix(what, ",") + ", with " + reported + ","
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
		if ruling.Outcome == trust.Approved || ruling.Outcome == trust.Withdrawn {
			approved = ruling.Outcome == trust.Approved && ruling.Digest == rejection.Digest
		}
	}
	return approved
}

// overruled returns the latest refusal that the approval would undo, if any.
func (d *draft) overruled(now time.Time) (refusal trust.Baseline, found bool) {
	if !d.wasEverRefused() {
		return refusal, false
	}
	lastApproval, newlyAllowed := d.lastApproval(), d.newlyAllowed()
	for i, ruling := range slices.Backward(d.rulings) {
		if d.retiresListed(ruling) && ruling.Expired(now) {
			return ruling, true
		}
		inForce := i > lastApproval && isRefusal(ruling) && (ruling.Outcome == trust.Withdrawn || ruling.Digest == d.server.Digest && !d.wasApprovedBefore(ruling))
		if inForce || ruling.Outcome == trust.Rejected && slices.ContainsFunc(newlyAllowed, turnedDownBy(ruling)) {
			return ruling, true
		}
	}
	return refusal, false
}

// newlyAllowed returns the growth and the reported facts that the approval lets in.
func (d *draft) newlyAllowed() card.Facts {
	return without(card.Union(d.growth(), d.named), func(f card.Fact) bool { return f.Kind.ReadByModel() && !d.coverage.Allows(f) })
}
