package rawjson

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	errNoObject = errors.New("it is not one JSON object")
	errNoArray  = errors.New("it is not one JSON array")
)

// EachMember visits an object's members, which share memory with it, until visit fails.
// It keeps nothing, so an object of any size costs no memory. It checks only syntax:
// repeated names and broken Unicode are for the reader of each value to judge.
func EachMember(text []byte, visit func(Member) error) error {
	return split(text, '{', errNoObject, visit)
}

// EachElement is [EachMember] for an array.
func EachElement(text []byte, visit func(jsontext.Value) error) error {
	return split(text, '[', errNoArray, func(element Member) error { return visit(element.Value) })
}

func split(text []byte, opener byte, wrongKind error, visit func(Member) error) error {
	start := skipSpace(text, 0)
	if at(text, start) != opener {
		return wrongKind
	}
	var err error
	end := skipChildren(text, start, 1, func(name, value []byte) bool {
		err = visit(Member{Text(name), value})
		return err == nil
	})
	if err == nil && skipSpace(text, end) != len(text) {
		return wrongKind
	}
	return err
}

// First returns the value with which text starts, whatever follows it, or nil.
func First(text []byte) jsontext.Value {
	end := skipValue(text, 0, 0)
	if end == malformed {
		return nil
	}
	return text[:end:end]
}

// Find returns the value at a path of names, or nil. Of a repeated name it takes the
// last, as most parsers do.
func Find(text []byte, path ...string) jsontext.Value {
	for _, name := range path {
		var found jsontext.Value
		err := EachMember(text, func(member Member) error {
			if member.Name == name {
				found = member.Value
			}
			return nil
		})
		if err != nil {
			return nil
		}
		text = found
	}
	return text
}

// Text returns the text of a string, and "" for any other value. Broken Unicode, such as
// half an emoji, becomes U+FFFD.
func Text(value jsontext.Value) string {
	if !bytes.HasPrefix(value, []byte{'"'}) {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, value) // it replaces what it complains of
	return string(text)
}

// HasString reports whether a word of ASCII letters occurs as a string anywhere in JSON,
// as a name or a value, and however it is escaped. It looks only at what follows each
// quote, so it is quick, and may take a part of a longer string for one.
func HasString(text []byte, word string) bool {
	longest := len(word)*len(`\u0000`) + len(`""`)
	for {
		quote := bytes.IndexByte(text, '"')
		if quote < 0 {
			return false
		}
		text = text[quote:]
		couldBe := at(text, 1) == word[0] || bytes.HasPrefix(text, []byte(`"\u00`))
		if couldBe && Text(First(text[:min(longest, len(text))])) == word {
			return true
		}
		text = text[1:]
	}
}
