package card

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// value is a parsed JSON value. Numbers keep their digits. Parsing sorts the
// members of objects, so that nothing read from them can depend on their order.
// The zero value is a missing one, and every accessor works on it, so readers
// can follow a path without checking each step.
type value struct {
	kind     jsontext.Kind
	key      string  // the member's name, inside an object
	text     string  // a string's content or a number's literal
	children []value // an object's members or an array's items
}

func stringValue(key, text string) value { return value{kind: '"', key: key, text: text} }
func objectValue(members ...value) value { return value{kind: '{', children: members} }

func (v value) exists() bool   { return v.kind != 0 && v.kind != 'n' }
func (v value) isObject() bool { return v.kind == '{' }
func (v value) isArray() bool  { return v.kind == '[' }
func (v value) isString() bool { return v.kind == '"' }
func (v value) isTrue() bool   { return v.kind == 't' }
func (v value) isFalse() bool  { return v.kind == 'f' }

// str returns a string's content, and "" for anything else.
func (v value) str() string {
	if v.isString() {
		return v.text
	}
	return ""
}

func (v value) members() []value {
	if v.isObject() {
		return v.children
	}
	return nil
}

// items returns an array's items. A lone value stands for a list of one.
func (v value) items() []value {
	switch {
	case v.isArray():
		return v.children
	case v.exists():
		return []value{v}
	}
	return nil
}

// exact returns the member with precisely this name.
func (v value) exact(name string) value {
	for _, member := range v.members() {
		if member.key == name {
			return member
		}
	}
	return value{}
}

// get returns the member for the first of the normalised names that has one.
func (v value) get(names ...string) value {
	for _, name := range names {
		for _, member := range v.members() {
			if member.exists() && spells(member.key, name) {
				return member
			}
		}
	}
	return value{}
}

// all returns every member with one of the normalised names. Readers of facts
// use it so that a second spelling cannot hide anything behind the first.
func (v value) all(names ...string) []value {
	var found []value
	for _, member := range v.members() {
		if member.exists() && member.is(names...) {
			found = append(found, member)
		}
	}
	return found
}

// is reports whether the member's key spells one of the normalised names.
func (v value) is(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return spells(v.key, name) })
}

// without returns a copy of an object that lacks the normalised names.
func (v value) without(names ...string) value {
	v.children = slices.DeleteFunc(slices.Clone(v.members()), func(m value) bool { return m.is(names...) })
	return v
}

// with returns a copy of an object in which member replaces any of its name.
func (v value) with(member value) value {
	kept := slices.DeleteFunc(slices.Clone(v.members()), func(m value) bool { return m.key == member.key })
	return objectValue(append(kept, member)...)
}

// normalise folds the spellings of a key or keyword: serverUrl, server_url and
// Server-URL all become serverurl.
func normalise(word string) string {
	folded := make([]byte, 0, len(word))
	for i := range len(word) {
		if c, kept := fold(word[i]); kept {
			folded = append(folded, c)
		}
	}
	return string(folded)
}

// spells is normalise(word) == name, without allocating.
func spells(word, name string) bool {
	for i := range len(word) {
		if c, kept := fold(word[i]); kept {
			if name == "" || name[0] != c {
				return false
			}
			name = name[1:]
		}
	}
	return name == ""
}

func fold(c byte) (folded byte, kept bool) {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A', true
	}
	return c, c != '_' && c != '-' && c != ' '
}
