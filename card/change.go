package card

import (
	"cmp"
	"fmt"
	"slices"
)

// Effect says what a change means for an approval that was given before it.
type Effect string

// The effects.
const (
	// Expands means that the server can do, ask or say more, so it needs a new approval.
	Expands Effect = "expands"
	Narrows Effect = "narrows"
	Neutral Effect = "neutral"
)

// Change is one difference between two versions of a server.
type Change struct {
	Rule    Rule    `json:"rule"`
	Effect  Effect  `json:"effect" enum:"expands,narrows,neutral"`
	Gravity Gravity `json:"gravity" enum:"none,low,medium,high"`
	// Kind and Subject are the kind and key of the fact that changed.
	Kind    Kind   `json:"kind,omitempty"`
	Subject string `json:"subject"`
	// Message is one short sentence, safe to print.
	Message string `json:"message"`
	// Before and After are the publisher's own text, whole and not escaped: the two
	// sides of an edit, or the [Fact.Text] of a new fact that a model reads.
	Before string `json:"before,omitempty" doc:"The text that was there. Decisions and lists cut it short."`
	After  string `json:"after,omitempty" doc:"The text that is there now. Decisions and lists cut it short."`
	// Predicate ends a sentence about several facts that changed in this way, as in
	// "14 tools gain the field `execution`". It is empty if the change stands alone.
	Predicate string `json:"predicate,omitempty" doc:"The change as said of several subjects, such as: gain the field x. Decisions and lists leave it out."`
}

// newChange returns a change that weighs what its rule does.
func newChange(rule Rule, about Fact, format string, args ...any) Change {
	row := rule.concern()
	return Change{Rule: rule, Effect: row.effect, Gravity: row.gravity, Kind: about.Kind, Subject: about.Key, Message: fmt.Sprintf(format, args...)}
}

// Changes is a diff. Every function that returns one puts the gravest change first.
type Changes []Change

// Expands reports whether any change needs a new approval.
func (all Changes) Expands() bool {
	return slices.ContainsFunc(all, func(c Change) bool { return c.Effect == Expands })
}

// ExpandsBeyondTools reports whether anything needs a new approval but a tool, or an
// answer that cannot be read. A guard can hold those two back entry by entry.
func (all Changes) ExpandsBeyondTools() bool {
	return slices.ContainsFunc(all, func(c Change) bool { return c.Effect == Expands && c.Kind != KindTool && c.Kind != KindUnreadable })
}

// Reweigh returns the changes with those of one rule given another effect.
func (all Changes) Reweigh(rule Rule, effect Effect) Changes {
	if !slices.ContainsFunc(all, func(c Change) bool { return c.Rule == rule }) {
		return all
	}
	all = slices.Clone(all)
	for i := range all {
		if change := &all[i]; change.Rule == rule {
			change.Effect = effect
			change.Gravity = change.concern().gravity
		}
	}
	return all.Sorted()
}

// Sorted returns a copy with the gravest change first. Changes that weigh the same
// keep their order, and one that repeats its neighbour is dropped.
func (all Changes) Sorted() Changes {
	type place struct{ rank, index int }
	places := make([]place, len(all))
	for i, change := range all {
		places[i] = place{change.rank(), i}
	}
	slices.SortFunc(places, func(a, b place) int {
		return cmp.Or(cmp.Compare(all[b.index].Gravity, all[a.index].Gravity), a.rank-b.rank, a.index-b.index)
	})
	sorted := make(Changes, len(all))
	for i, p := range places {
		sorted[i] = all[p.index]
	}
	return slices.Compact(sorted)
}

// Tally counts the changes of one sort, as in "2 new scopes".
type Tally struct {
	Label   string  `json:"label"`
	Gravity Gravity `json:"gravity" enum:"none,low,medium,high"`
}

// Tallies sums up the changes that expand, the gravest first.
func (all Changes) Tallies() []Tally {
	counts := map[*concern]int{}
	for _, change := range all {
		counts[change.concern()]++
	}
	var tallies []Tally
	for _, row := range concerns {
		switch n := counts[row]; {
		case n == 0 || row.effect != Expands:
		case n == 1:
			tallies = append(tallies, Tally{"1 " + row.one, row.gravity})
		default:
			tallies = append(tallies, Tally{fmt.Sprintf("%d %s", n, row.many), row.gravity})
		}
	}
	return tallies
}
