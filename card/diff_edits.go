package card

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// edit is one place where two JSON values differ. A missing side has no kind.
type edit struct {
	path          []string
	before, after value
}

// maxEdits is how many edits inside one fact are spelled out.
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

// explain writes a sentence for each edit inside a fact.
func (d *differ) explain(fact Fact, edits []edit) {
	subject := "The " + fact.Describe()
	if fact.Kind == KindTool {
		subject = Quote(fact.Key)
	}
	if len(edits) == 0 {
		// The fingerprints differ, so a fact that came without its value still counts.
		d.note(ruleFor(fact, "changed"), fact, "%s changes.", subject)
	}
	for i, e := range edits {
		rule := ruleFor(fact, "changed")
		switch {
		case i == maxEdits:
			d.note(rule, fact, "%s changes in further places.", subject)
		case fact.Kind == KindInstructions:
			d.note(rule, fact, "The instructions for the model change%s.", e.values())
		case fact.Kind == KindTool:
			rule, what := e.inTool()
			d.note(rule, fact, "%s %s.", subject, what)
		default:
			d.note(rule, fact, "%s %s.", subject, e.field())
		}
	}
}

// inTool classifies an edit inside a tool and says where it lies.
func (e edit) inTool() (Rule, string) {
	if len(e.path) == 0 {
		return "tool.changed", "changes"
	}
	switch normalise(e.path[0]) {
	case "description", "title":
		return "tool.description_changed", e.field()
	case "annotations":
		return "tool.annotations_changed", e.field()
	case "inputschema", "parameters":
		return e.inSchema("parameter")
	case "outputschema":
		return e.inSchema("result field")
	}
	return "tool.changed", e.field()
}

func (e edit) inSchema(noun string) (Rule, string) {
	name, rest := propertyAt(e.path[1:])
	rule := Rule("tool.schema_changed")
	if len(rest) == 1 && (rest[0] == "description" || rest[0] == "title") {
		rule = "tool.description_changed"
	}
	switch {
	case name == "":
		return rule, e.field()
	case len(rest) == 0:
		return rule, e.verb() + " the " + noun + " " + Quote(name)
	}
	return rule, e.verb() + " the " + Quote(strings.Join(rest, ".")) + " of the " + noun + " " + Quote(name) + e.values()
}

// propertyAt splits a path inside a schema into the property that it leads to,
// such as rows[].id, and the keywords below that.
func propertyAt(path []string) (name string, rest []string) {
	for {
		switch {
		case len(path) >= 2 && path[0] == "properties":
			name, path = strings.TrimPrefix(name+"."+path[1], "."), path[2:]
		case len(path) >= 3 && path[0] == "items" && path[1] == "properties":
			name, path = name+"[]", path[1:]
		default:
			return name, path
		}
	}
}

func (e edit) verb() string {
	switch {
	case e.before.kind == 0:
		return "gains"
	case e.after.kind == 0:
		return "loses"
	}
	return "changes"
}

func (e edit) field() string {
	article := "its"
	if e.before.kind == 0 {
		article = "the field"
	}
	return e.verb() + " " + article + " " + Quote(cmp.Or(strings.Join(e.path, "."), "value")) + e.values()
}

// contextBytes is how much unchanged text stands before an edit in long prose.
const contextBytes = 30

// values shows the two sides, from near the first place where they differ.
func (e edit) values() string {
	text := func(v value) string {
		if v.isString() && (e.before.kind == e.after.kind || e.before.kind == 0) {
			return v.text
		}
		return string(v.canonical())
	}
	before, after := text(e.before), text(e.after)
	switch {
	case e.after.kind == 0:
		return ""
	case e.before.kind == 0:
		return ", set to " + Quote(after)
	}
	same := 0
	for same < min(len(before), len(after)) && before[same] == after[same] {
		same++
	}
	if skip := same - contextBytes; skip > 0 && max(len(before), len(after)) > maxQuoted {
		before, after = "…"+strings.ToValidUTF8(before[skip:], ""), "…"+strings.ToValidUTF8(after[skip:], "")
	}
	return " from " + Quote(before) + " to " + Quote(after)
}
