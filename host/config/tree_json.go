package config

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/tailscale/hujson"
)

// maxDepth is far beyond any configuration, and keeps the parser's stack small.
const maxDepth = 200

var (
	errTooDeep     = fmt.Errorf("it is nested more than %d deep", maxDepth)
	errCommentEnds = errors.New("a comment holds a line separator, at which only some hosts end it")
)

// parseJSON takes comments and trailing commas. A file with no value is empty.
func parseJSON(data []byte) (*Node, error) {
	if blank, err := survey(data); blank || err != nil {
		return &Node{Kind: Object}, err
	}
	value, err := hujson.Parse(data)
	if err != nil {
		failure := &syntaxError{language: "JSON"}
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &failure.line, &failure.column) // else it has no place
		return nil, failure
	}
	return fromJSON(value), nil
}

// survey refuses what the parser must not be given, and reports whether there is
// nothing but space and comments.
func survey(data []byte) (blank bool, err error) {
	blank = true
	for depth := 0; len(data) > 0; {
		c, rest := data[0], data[1:]
		switch {
		case bytes.HasPrefix(data, []byte("//")):
			var comment []byte
			comment, rest, _ = bytes.Cut(data, []byte("\n"))
			if bytes.ContainsAny(comment, "\u2028\u2029") {
				return false, errCommentEnds
			}
		case bytes.HasPrefix(data, []byte("/*")):
			var closed bool
			_, rest, closed = bytes.Cut(data[2:], []byte("*/"))
			blank = blank && closed
		case c == '"':
			rest, blank = afterString(rest), false
		case c == '{' || c == '[':
			depth, blank = depth+1, false
			if depth > maxDepth {
				return false, errTooDeep
			}
		case c == '}' || c == ']':
			depth, blank = depth-1, false
		case c != ' ' && c != '\t' && c != '\n':
			blank = false
		}
		data = rest
	}
	return blank, nil
}

// afterString returns what follows the quote that closes a string.
func afterString(data []byte) []byte {
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return data[i+1:]
		}
	}
	return nil
}

func fromJSON(value hujson.Value) *Node {
	n := &Node{Kind: Other, Start: value.StartOffset, End: value.EndOffset}
	switch value := value.Value.(type) {
	case *hujson.Object:
		n.Kind = Object
		for _, member := range value.Members {
			child := fromJSON(member.Value)
			child.Key, child.KeyStart, child.KeyEnd = fromJSON(member.Name).Text, member.Name.StartOffset, member.Name.EndOffset
			n.Children = append(n.Children, child)
		}
	case *hujson.Array:
		n.Kind = Array
		for _, item := range value.Elements {
			n.Children = append(n.Children, fromJSON(item))
		}
	case hujson.Literal:
		switch value.Kind() {
		case '"':
			n.Kind, n.Text = Text, value.String()
		case 't', 'f':
			n.Kind, n.Text = Boolean, string(value)
		case 'n':
			n.Kind = Null
		}
	}
	return n
}
