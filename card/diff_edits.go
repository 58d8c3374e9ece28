package card

import (
	"maps"
	"slices"
)

// edit is one place where two JSON values differ. A missing side has no kind.
type edit struct {
	path          []string
	before, after value
}

// maxEdits is how many edits inside one fact get a change each. Past it, the two
// forms are shown whole.
const maxEdits = 20

// compareValues finds where two values differ, up to one more than maxEdits.
func compareValues(before, after value) []edit {
	var edits []edit
	var walk func(path []string, before, after value)
	walk = func(path []string, before, after value) {
		// A schema's first parameter is worth naming too.
		if len(path) > 0 && path[len(path)-1] == "properties" && len(before.members())+len(after.members()) > 0 && (before.kind == 0 || after.kind == 0) {
			before, after = objectValue(before.members()...), objectValue(after.members()...)
		}
		if !before.isObject() || !after.isObject() {
			if len(edits) <= maxEdits && !before.equal(after) {
				edits = append(edits, edit{slices.Clone(path), before, after})
			}
			return
		}
		pairs := map[string][2]value{}
		for side, object := range []value{before, after} {
			for _, member := range object.children {
				pair := pairs[member.key]
				pair[side] = member
				pairs[member.key] = pair
			}
		}
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			walk(append(path, key), pairs[key][0], pairs[key][1])
		}
	}
	walk(nil, before, after)
	return edits
}
