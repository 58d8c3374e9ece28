package rawjson

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	errNoObject = errors.New("it is not one JSON object")
	errNoArray  = errors.New("it is not one JSON array")
)

// EachMember visits an object's members, which share memory with it, until visit fails.
// It keeps nothing, so an object of any size costs no memory.
func EachMember(text []byte, visit func(Member) error) error {
	return split(text, '{', errNoObject, visit)
}

// EachElement is [EachMember] for an array.
func EachElement(text []byte, visit func(jsontext.Value) error) error {
	return split(text, '[', errNoArray, func(element Member) error { return visit(element.Value) })
}

// NewDecoder returns a decoder that reads text in place, and checks only its syntax.
// Repeated names and broken Unicode are for the reader of each value to judge.
func NewDecoder(text []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func split(text []byte, kind jsontext.Kind, malformed error, visit func(Member) error) error {
	decoder := NewDecoder(text)
	if start, err := decoder.ReadToken(); err != nil || start.Kind() != kind {
		return malformed
	}
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		var name string
		if kind == '{' {
			token, err := decoder.ReadToken()
			if err != nil {
				return malformed
			}
			name = token.String()
		}
		value, err := decoder.ReadValue()
		if err != nil {
			return malformed
		}
		end := int(decoder.InputOffset())
		if err := visit(Member{name, text[end-len(value) : end : end]}); err != nil {
			return err
		}
	}
	if _, err := decoder.ReadToken(); err != nil {
		return malformed
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return malformed
	}
	return nil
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
