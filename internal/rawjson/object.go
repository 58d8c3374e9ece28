// Package rawjson reads and edits JSON objects without re-encoding their values, so
// that what is passed on is what was checked.
package rawjson

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Object is a JSON object whose members keep their order and their values' bytes.
type Object []Member

// Member is one name and value of an [Object].
type Member struct {
	Name  string
	Value jsontext.Value
}

// MaxMembers bounds an [Object], whose members can take far more memory than their text.
const MaxMembers = 10_000

// ReadObject splits an object into its members, which share memory with it. Each
// of the sensitive names may occur only once and only in that spelling, so that
// no parser finds another value under it. With any error come the members that were
// read before it.
func ReadObject(text []byte, sensitive ...string) (Object, error) {
	var object Object
	err := EachMember(text, func(member Member) error {
		if len(object) == MaxMembers {
			return fmt.Errorf("it has more than %d members", MaxMembers)
		}
		object = append(object, member)
		return nil
	})
	if err != nil {
		return object, err
	}
	return object, object.checkSpelling(sensitive)
}

func (o Object) checkSpelling(sensitive []string) error {
	for _, name := range sensitive {
		seen := false
		for _, member := range o {
			if !Resembles(member.Name, name) {
				continue
			}
			if seen || member.Name != name {
				return fmt.Errorf("it has %q twice, or in another spelling", name)
			}
			seen = true
		}
	}
	return nil
}

var withoutSeparators = strings.NewReplacer("_", "", "-", "")

// Resembles reports whether a lenient parser could take text for a name. Some
// ignore case, some separators too, and some stop at a NUL.
func Resembles(text, name string) bool {
	text, _, _ = strings.Cut(text, "\x00")
	return strings.EqualFold(withoutSeparators.Replace(text), name)
}

// Get returns a member's value, or nil.
func (o Object) Get(name string) jsontext.Value {
	for _, member := range o {
		if member.Name == name {
			return member.Value
		}
	}
	return nil
}

// Text returns a member that is a string, or "".
func (o Object) Text(name string) string {
	text, err := jsontext.AppendUnquote(nil, o.Get(name))
	if err != nil {
		return ""
	}
	return string(text)
}

// Child returns a member that is an object of at most [MaxMembers], or nil.
func (o Object) Child(name string) Object {
	child, err := ReadObject(o.Get(name))
	if err != nil {
		return nil
	}
	return child
}

// With returns a copy in which the name has this value and no other.
func (o Object) With(name string, value jsontext.Value) Object {
	others := slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return m.Name == name })
	return append(others, Member{name, value})
}

// JSON returns the object's text.
func (o Object) JSON() jsontext.Value { return bytes.Join(slices.Collect(o.Pieces()), nil) }

// Pieces yields the object's text in parts, each value among them without a copy.
func (o Object) Pieces() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !yield([]byte("{")) {
			return
		}
		for i, member := range o {
			if i > 0 && !yield([]byte(",")) || !yield(append(String(member.Name), ':')) || !yield(member.Value) {
				return
			}
		}
		yield([]byte("}"))
	}
}

// String returns text as a JSON string.
func String(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // its only error is invalid UTF-8, which it replaces
	return quoted
}

// Array returns values as a JSON array.
func Array(values []jsontext.Value) jsontext.Value {
	size := len("[]")
	for _, value := range values {
		size += len(value) + len(",")
	}
	text := append(make([]byte, 0, size), '[')
	for i, value := range values {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, value...)
	}
	return append(text, ']')
}
