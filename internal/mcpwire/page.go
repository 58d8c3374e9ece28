package mcpwire

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/rawjson"
)

const nextCursor = "nextCursor"

// UnreadableError is an answer that is malformed or past a limit.
type UnreadableError struct{ Err error }

func (e *UnreadableError) Error() string { return "the answer cannot be read: " + e.Err.Error() }
func (e *UnreadableError) Unwrap() error { return e.Err }

var errTooManyEntries = fmt.Errorf("the list has more than %d entries", card.MaxEntries)

// Page is one result of a list method. It shares memory with that result.
type Page struct {
	// Entries are all that any host could find. Hosts differ in which member they read
	// where the list is there twice or in another spelling, so these are from all of them.
	Entries []jsontext.Value
	// Cursor leads to the next page, and is nil on the last. The empty string is a cursor.
	Cursor jsontext.Value

	field string
	// members are those that hold no list and no cursor.
	members rawjson.Object
}

// ReadPage reads a list result whose entries are under field. What is inside an entry
// needs only the syntax of JSON. The error is always an [*UnreadableError].
func ReadPage(result []byte, field string) (Page, error) {
	p := Page{field: field}
	if err := p.read(result); err != nil {
		return Page{}, &UnreadableError{err}
	}
	return p, nil
}

func (p *Page) read(result []byte) error {
	members, err := rawjson.ReadObject(result)
	if err != nil {
		return err
	}
	// Some servers answer {} for a list that they do not have.
	hasList := len(members) == 0
	for _, member := range members {
		switch {
		case rawjson.Resembles(member.Name, p.field):
			hasList, err = true, p.readEntries(member.Value)
		case rawjson.Resembles(member.Name, nextCursor):
			err = p.readCursor(member.Value)
		default:
			p.members = append(p.members, member)
		}
		if err != nil {
			return err
		}
	}
	if !hasList {
		return fmt.Errorf("it has no %q", p.field)
	}
	return nil
}

func (p *Page) readEntries(list jsontext.Value) error {
	if isNull(list) {
		return nil
	}
	return rawjson.EachElement(list, func(entry jsontext.Value) error {
		if len(p.Entries) == card.MaxEntries {
			return errTooManyEntries
		}
		p.Entries = append(p.Entries, entry)
		return nil
	})
}

func (p *Page) readCursor(cursor jsontext.Value) error {
	switch {
	case isNull(cursor):
	case cursor.Kind() != '"' && cursor.Kind() != '0':
		return errors.New("its cursor is neither text nor a number")
	case p.Cursor != nil && Key(p.Cursor) != Key(cursor):
		return errors.New("it has two cursors")
	default:
		p.Cursor = cursor
	}
	return nil
}

// With returns the page with other entries, in a form that all hosts read alike: it has
// one list and at most one cursor. Its other members are as they were.
func (p Page) With(entries []jsontext.Value) rawjson.Object {
	result := append(slices.Clone(p.members), rawjson.Member{Name: p.field, Value: rawjson.Array(entries)})
	if p.Cursor != nil {
		result = append(result, rawjson.Member{Name: nextCursor, Value: p.Cursor})
	}
	return result
}
