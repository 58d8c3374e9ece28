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

// split checks only the syntax of what lies deeper. Repeated names and broken
// Unicode there are for its reader to judge.
func split(text []byte, kind jsontext.Kind, malformed error, visit func(Member) error) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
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
