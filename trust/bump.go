package trust

import (
	"strings"

	"golang.org/x/mod/semver"

	"github.com/carded-mcp/carded/card"
)

// Bump is a size of change to a version label. The zero value is BumpMajor.
type Bump string

// The bumps. BumpNone means that no change of label needs a review.
const (
	BumpNone  Bump = "none"
	BumpMajor Bump = "major"
	BumpMinor Bump = "minor"
	BumpPatch Bump = "patch"
)

// Changes returns what changed since an approval, as the policy weighs it.
func (p *Policy) Changes(baseline *Baseline, s *Server) card.Changes {
	rule, effect := card.RuleVersionChanged, card.Expands
	switch {
	case p.ConsentFor == BumpNone:
		rule, effect = card.RuleVersionMajor, card.Neutral
	case p.ConsentFor == BumpPatch:
	case p.ConsentFor != BumpMinor || onlyPatch(baseline.Coverage.Version, s.Version):
		return baseline.Changes
	}
	return baseline.Changes.Reweigh(rule, effect)
}

// onlyPatch is false for labels that are not numbers, of which nothing is known.
func onlyPatch(before, after string) bool {
	release := func(label string) string { return semver.MajorMinor("v" + strings.TrimPrefix(label, "v")) }
	return release(before) != "" && release(before) == release(after)
}
