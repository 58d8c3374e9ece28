package index

import (
	"cmp"
	"slices"

	"github.com/carded-mcp/carded/card"
)

// joinDependencies sorts them, and makes one of those that share a name: it has each
// of their ranges, and is scripted if any is.
func joinDependencies(all []card.Dependency) (joined []card.Dependency) {
	slices.SortFunc(all, func(a, b card.Dependency) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Range, b.Range))
	})
	for i, d := range all {
		if i == 0 || d.Name != all[i-1].Name {
			joined = append(joined, d)
			continue
		}
		last := &joined[len(joined)-1]
		last.Scripted = last.Scripted || d.Scripted
		if d.Range != all[i-1].Range {
			last.Range = cmp.Or(last.Range, "*") + " || " + d.Range
		}
	}
	return joined
}
