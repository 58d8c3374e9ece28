package config

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// Node is a value in a file. Its offsets count the bytes of [Document.Data].
type Node struct {
	Kind Kind
	// Text is a string's value, or "true" or "false".
	Text string
	// Children are an array's items or an object's members, repeated keys too.
	Children []*Node
	// Key belongs to a member, and is written from KeyStart to KeyEnd, with its quotes.
	// In TOML that is where the key first appears.
	Key              string
	KeyStart, KeyEnd int
	// The value is written from Start to End. Both are zero for what has no one place:
	// a TOML table that is not inline, and an item of a TOML array that is no string.
	Start, End int
}

// Kind is the type of a value.
type Kind int

// The kinds. Other is a number, a date or an array of TOML tables.
const (
	Null Kind = iota
	Boolean
	Text
	Array
	Object
	Other
)

// Get returns a member, or a null. Of a repeated key it takes the last, as hosts do.
func (n *Node) Get(key string) *Node {
	for _, member := range slices.Backward(n.Members()) {
		if member.Key == key {
			return member
		}
	}
	return &Node{}
}

// Members returns the children of an object, and none of any other value.
func (n *Node) Members() []*Node {
	if n.Kind != Object {
		return nil
	}
	return n.Children
}

// IsEmpty is true of null, false, "", [] and {}.
func (n *Node) IsEmpty() bool {
	return n.Kind != Other && len(n.Children) == 0 && (n.Text == "" || n.IsBool("false"))
}

// IsBool reports whether the value is the boolean "true" or "false".
func (n *Node) IsBool(value string) bool { return n.Kind == Boolean && n.Text == value }

// syntaxError gives a place and no text: a parser's own message quotes the file,
// and so perhaps a secret.
type syntaxError struct {
	language     string
	line, column int
}

func (e *syntaxError) Error() string {
	if e.line == 0 {
		return "it is not valid " + e.language
	}
	if e.column == 0 {
		return fmt.Sprintf("it is not valid %s near line %d", e.language, e.line)
	}
	return fmt.Sprintf("it is not valid %s at line %d, column %d", e.language, e.line, e.column)
}

// withLikelyCause names what pasting from a page or a chat left on the line of a
// syntax error, since some of it cannot be seen.
func withLikelyCause(err error, data []byte) error {
	placed, ok := errors.AsType[*syntaxError](err)
	if !ok {
		return err
	}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		switch {
		case number != max(placed.line, 1):
		case bytes.HasPrefix(line, []byte("```")):
			return fmt.Errorf("%w, which is a Markdown fence", err)
		case bytes.ContainsAny(line, "\u00a0\u200b“”‘’"):
			return fmt.Errorf("%w; the line has a no-break space, a zero-width space or a curly quote", err)
		}
	}
	return err
}
