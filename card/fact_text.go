package card

import (
	"slices"
	"strings"
	"unicode"

	"github.com/carded-mcp/carded/card/internal/spacing"
)

// Text lays out all that an approval holds of a fact, which for a tool is all but its
// icons: the description as prose, then each parameter, then every other member.
// Whitespace that would push text out of sight is named instead. The text is the
// publisher's own, so it needs escaping wherever it is shown.
func (f Fact) Text() string {
	var l layout
	if v := f.essence(); v.isObject() {
		l.definition(v)
	} else if v.isString() {
		l.line(v.text)
	} else if v.kind != 0 {
		l.line(v.compact())
	}
	if !strings.Contains(l.String(), f.Key) {
		return spacing.NamePadding(f.Key + "\n" + l.text())
	}
	return l.text()
}

// Text lays out the forms of one subject, one after the other. It leaves out a form
// that is a bare name, as in a card that only lists its tools, if another says more.
func (all Facts) Text() string {
	var texts []string
	for _, form := range all {
		if len(all) == 1 || !form.isBareName() {
			texts = append(texts, form.Text())
		}
	}
	return strings.Join(slices.Compact(texts), "\n\n⟦another form⟧\n")
}

func (f Fact) isBareName() bool {
	key := f.Kind.traits().list.Key
	return key != "" && f.Fingerprint == fingerprintOf(objectValue(stringValue(key, f.Key)))
}

// layout writes values for a person. Strings stay as they are, so that their words do.
type layout struct{ strings.Builder }

func (l *layout) line(parts ...string) {
	for _, part := range parts {
		l.WriteString(part)
	}
	l.WriteByte('\n')
}

func (l *layout) text() string { return spacing.NamePadding(strings.TrimSpace(l.String())) }

func (l *layout) definition(v value) {
	if description := v.takeString("description"); description != "" {
		l.line(description)
	}
	parameters := v.takeArguments()
	if schema := v.exact("inputSchema"); schema.isObject() {
		if schema.exact("type").str() == "object" {
			schema.drop("type") // the protocol allows no other
		}
		parameters = append(parameters, schema.takeProperties()...)
		v.keepRest(schema)
	}
	for _, p := range parameters {
		l.parameter(p, 0)
	}
	for _, member := range v.children {
		l.member(member)
	}
}

func (l *layout) member(v value) {
	if v.str() != "" {
		l.line(v.key, ": ", v.text)
	} else {
		l.line(v.key, ": ", v.compact())
	}
}

// parameter is a schema whose key is its name.
type parameter struct {
	value
	required bool
}

// maxNesting is how deep parameters get lines of their own. Deeper ones stay compact.
const maxNesting = 4

// parameter writes "- name (type, required): description {the rest}", and below it
// the parameters that this one holds.
func (l *layout) parameter(p parameter, depth int) {
	kind, description := p.takeString("type"), p.takeString("description")
	var inner []parameter
	if items := p.exact("items"); kind == "array" && items.isObject() && depth < maxNesting {
		if itemKind := items.takeString("type"); itemKind != "" {
			kind += " of " + itemKind
		}
		inner = items.takeProperties()
		p.keepRest(items)
	} else if depth < maxNesting {
		inner = p.takeProperties()
	}
	if p.required {
		kind = strings.TrimPrefix(kind+", required", ", ")
	}

	indent := strings.Repeat("  ", depth)
	l.WriteString(indent + "- " + p.key)
	if kind != "" {
		l.WriteString(" (" + kind + ")")
	}
	if description != "" {
		l.WriteString(": " + strings.ReplaceAll(description, "\n", "\n  "+indent))
	}
	if !p.isObject() || len(p.children) > 0 {
		l.WriteString(" " + p.compact())
	}
	l.line()
	for _, child := range inner {
		l.parameter(child, depth+1)
	}
}

// The take methods remove from an object what they return. What does not have the
// usual shape stays in it, and so is still shown.

func (v *value) drop(name string) {
	v.children = slices.DeleteFunc(slices.Clone(v.children), func(m value) bool { return m.key == name })
}

// keepRest replaces a member by what is left of it, if anything is.
func (v *value) keepRest(member value) {
	if len(member.children) == 0 {
		v.drop(member.key)
		return
	}
	v.children = slices.Clone(v.children)
	v.children[slices.IndexFunc(v.children, func(m value) bool { return m.key == member.key })] = member
}

func (v *value) takeString(name string) string {
	text := strings.TrimSpace(v.exact(name).str())
	if text != "" {
		v.drop(name)
	}
	return text
}

// takeProperties takes the parameters of a JSON Schema.
func (v *value) takeProperties() []parameter {
	properties := v.exact("properties")
	if !properties.isObject() {
		return nil
	}
	v.drop("properties")
	parameters := make([]parameter, len(properties.children))
	for i, property := range properties.children {
		parameters[i].value = property
	}
	if required := v.exact("required"); required.isArray() {
		required.children = slices.DeleteFunc(slices.Clone(required.children), func(name value) bool {
			i, found := slices.BinarySearchFunc(properties.children, value{key: name.text}, byKey)
			if !found || !name.isString() {
				return false
			}
			parameters[i].required = true
			return true
		})
		v.keepRest(required)
	}
	return parameters
}

// takeArguments takes the parameters of a prompt.
func (v *value) takeArguments() (parameters []parameter) {
	arguments := v.exact("arguments")
	if !arguments.isArray() || slices.ContainsFunc(arguments.children, func(a value) bool { return !a.exact("name").isString() }) {
		return nil
	}
	v.drop("arguments")
	for _, argument := range arguments.children {
		p := parameter{argument, argument.exact("required").isTrue()}
		p.key = argument.exact("name").text
		p.drop("name")
		if p.required || argument.exact("required").isFalse() {
			p.drop("required")
		}
		parameters = append(parameters, p)
	}
	return parameters
}

// compact writes a value like JSON, but with spaces, without escapes, and without
// quotes around a plain word.
func (v value) compact() string {
	var l layout
	l.inline(v)
	return l.String()
}

func (l *layout) inline(v value) {
	switch v.kind {
	case '"':
		l.word(v.text)
	case '{', '[':
		l.WriteByte(byte(v.kind))
		for i, child := range v.children {
			if i > 0 {
				l.WriteString(", ")
			}
			if v.isObject() {
				l.word(child.key)
				l.WriteString(": ")
			}
			l.inline(child)
		}
		if v.isObject() {
			l.WriteByte('}')
		} else {
			l.WriteByte(']')
		}
	default:
		l.Write(v.canonical())
	}
}

func (l *layout) word(text string) {
	plain := text != "" && !unicode.IsDigit(rune(text[0])) && text != "true" && text != "false" && text != "null" &&
		!strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '$' })
	if plain {
		l.WriteString(text)
	} else {
		l.WriteString(`"` + text + `"`)
	}
}
