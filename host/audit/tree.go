package audit

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// node is a value in a JSON or TOML file.
type node struct {
	kind kind
	// text is a string's value, or "true" or "false".
	text string
	// children are an array's items or an object's members, repeated keys too.
	children []*node
	// key and offset belong to a member.
	key    string
	offset int
}

type kind int

const (
	null kind = iota
	boolean
	text
	array
	object
	other
)

// get returns a member, or a null. Of a repeated key it takes the last, as hosts do.
func (n *node) get(key string) *node {
	for _, member := range slices.Backward(n.members()) {
		if member.key == key {
			return member
		}
	}
	return &node{}
}

func (n *node) members() []*node {
	if n.kind != object {
		return nil
	}
	return n.children
}

// isEmpty is true of null, false, "", [] and {}.
func (n *node) isEmpty() bool {
	return n.kind != other && len(n.children) == 0 && (n.text == "" || n.isBool("false"))
}

func (n *node) isBool(value string) bool { return n.kind == boolean && n.text == value }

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
		case number != placed.line:
		case bytes.HasPrefix(line, []byte("```")):
			return fmt.Errorf("%w, which is a Markdown fence", err)
		case bytes.ContainsAny(line, "\u00a0\u200b“”‘’"):
			return fmt.Errorf("%w; the line has a no-break space, a zero-width space or a curly quote", err)
		}
	}
	return err
}

// lines holds the offset of each line break in a file.
type lines []int

func linesOf(data []byte) lines {
	var breaks lines
	for i, c := range data {
		if c == '\n' {
			breaks = append(breaks, i)
		}
	}
	return breaks
}

func (l lines) at(offset int) int {
	before, _ := slices.BinarySearch(l, offset)
	return before + 1
}
