package card

import (
	"cmp"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card/internal/spacing"
)

// editChanges returns a change for each edit between two forms of a subject.
func editChanges(earlier, form Fact, edits []edit) (changes Changes) {
	subject := "The " + form.Describe()
	if form.Kind == KindTool {
		subject = Quote(form.Key)
	}
	for _, e := range edits[:min(len(edits), maxEdits)] {
		changes = append(changes, e.change(form, subject))
	}
	// The fingerprints differ, so a fact that came without its value counts too.
	if len(edits) == 0 || len(edits) > maxEdits {
		whole := newChange(form.Kind.rule(eventChanged), form, "%s changes in further places.", subject)
		if len(edits) == 0 {
			whole.Message = subject + " changes."
		}
		whole.Before, whole.After = earlier.Text(), form.Text()
		changes = append(changes, whole)
	}
	return changes
}

// A place is where in a fact an edit lies.
type place struct {
	rule Rule
	// name is the place in a sentence. An owned one follows "its" or "their".
	name  string
	owned bool
	// parameter means that the place is a whole parameter.
	parameter bool
}

func (p place) after(possessive string) string {
	if p.owned {
		return possessive + " " + p.name
	}
	return p.name
}

// change describes the edit. Subject starts the sentence.
func (e edit) change(form Fact, subject string) Change {
	where := e.field(form.Kind.rule(eventChanged))
	if form.Kind == KindTool {
		where = e.inTool()
	}
	change := newChange(where.rule, form, "")
	change.Before, change.After = e.texts(where)

	verb, only, remark, sides := e.verb(), "", "", e.shortSides(where)
	if e.before.sameWords(e.after) {
		only, remark, sides = "only the whitespace of ", whitespaceRemark(change.Before, change.After), ""
		// In a package's arguments or the like, whitespace can change what runs.
		if remark == "" && form.Kind.ReadByModel() {
			change.Gravity = layoutOnly.gravity
		}
	}
	switch {
	case form.Kind == KindInstructions && only != "":
		change.Message = subject + " change only their whitespace" + remark + "."
	case form.Kind == KindInstructions:
		change.Message = subject + " change" + sides + "."
	default:
		change.Message = subject + " " + verb + "s " + only + where.after("its") + remark + sides + "."
		change.Predicate = verb + " " + only + where.after("their") + remark
	}
	return change
}

// sameWords reports whether two values differ in nothing but the whitespace
// between the words of their strings.
func (v value) sameWords(other value) bool {
	if v.isString() && other.isString() {
		return spacing.Collapse(v.text) == spacing.Collapse(other.text)
	}
	if v.kind != other.kind || len(v.children) == 0 {
		return v.equal(other)
	}
	return slices.EqualFunc(v.children, other.children, func(a, b value) bool { return a.key == b.key && a.sameWords(b) })
}

// whitespaceRemark ends the sentence about new whitespace that is more than layout.
func whitespaceRemark(before, after string) string {
	switch {
	case spacing.Padding(after) > spacing.Padding(before):
		return ", which now pushes text out of sight"
	case spacing.Unusual(after) > spacing.Unusual(before):
		return ", which now has spaces that are not ASCII"
	}
	return ""
}

// inTool finds the place, and with it the rule, of an edit inside a tool.
func (e edit) inTool() place {
	if len(e.path) == 0 {
		return e.field("tool.changed")
	}
	switch normalise(e.path[0]) {
	case "description", "title":
		return e.field("tool.description_changed")
	case "annotations":
		return e.field("tool.annotations_changed")
	case "inputschema", "parameters":
		return e.inSchema("parameter")
	case "outputschema":
		return e.inSchema("result field")
	}
	return e.field("tool.changed")
}

func (e edit) inSchema(noun string) place {
	name, rest := propertyAt(e.path[1:])
	rule := Rule("tool.schema_changed")
	if len(rest) == 1 && (rest[0] == "description" || rest[0] == "title") {
		rule = "tool.description_changed"
	}
	switch {
	case name == "":
		return e.field(rule)
	case len(rest) == 0:
		return place{rule: rule, name: "the " + noun + " " + Quote(name), parameter: true}
	}
	return place{rule: rule, name: "the " + Quote(strings.Join(rest, ".")) + " of the " + noun + " " + Quote(name)}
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

// field names the place by its path.
func (e edit) field(rule Rule) place {
	name := Quote(cmp.Or(strings.Join(e.path, "."), "value"))
	if e.before.kind == 0 {
		return place{rule: rule, name: "the field " + name}
	}
	return place{rule: rule, name: name, owned: true}
}

func (e edit) verb() string {
	switch {
	case e.before.kind == 0:
		return "gain"
	case e.after.kind == 0:
		return "lose"
	}
	return "change"
}

// texts returns the two sides for a person. A member that only one side has comes
// with its name, which a model reads too.
func (e edit) texts(where place) (before, after string) {
	alone := func(member value) string {
		var l layout
		if where.parameter {
			l.parameter(parameter{value: member}, 0)
		} else {
			l.member(member)
		}
		return l.text()
	}
	switch {
	case e.before.kind == 0:
		return "", alone(e.after)
	case e.after.kind == 0:
		return alone(e.before), ""
	case e.before.isString() && e.after.isString():
		before, after = cmp.Or(e.before.text, `""`), cmp.Or(e.after.text, `""`)
	default:
		before, after = e.before.compact(), e.after.compact()
	}
	if before == after {
		return string(e.before.canonical()), string(e.after.canonical())
	}
	return before, after
}

// maxSideBytes is the longest value that a sentence quotes.
const maxSideBytes = 40

// shortSides ends a sentence with the values, if they are short enough for that.
func (e edit) shortSides(where place) string {
	text := func(v value) string {
		if v.isString() && (e.before.kind == e.after.kind || e.before.kind == 0) {
			return v.text
		}
		return string(v.canonical())
	}
	switch before, after := text(e.before), text(e.after); {
	case where.parameter || e.after.kind == 0 || max(len(before), len(after)) > maxSideBytes:
		return ""
	case e.before.kind == 0:
		return ", set to " + Quote(after)
	default:
		return " from " + Quote(before) + " to " + Quote(after)
	}
}
