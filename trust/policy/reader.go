package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/carded-mcp/carded/card"
)

const (
	// maxItems bounds each list, and so the work of one decision.
	maxItems = 200
	// maxValueBytes keeps aliases from making a small policy a large one.
	maxValueBytes = 2048
	// maxMistakes keeps the answer to a file that is no policy readable.
	maxMistakes = 20
)

// node is a place in the document.
type node struct {
	*yaml.Node
	path string
}

func (n node) child(child *yaml.Node, path string) node {
	if child.Kind == yaml.AliasNode {
		child = child.Alias
	}
	return node{child, strings.TrimPrefix(n.path+path, ".")}
}

// reader walks a document and collects its mistakes.
type reader struct {
	document
	mistakes  Mistakes
	ruleBytes int
}

func (r *reader) refuse(n node, format string, args ...any) {
	if len(r.mistakes) < maxMistakes {
		r.mistakes = append(r.mistakes, Mistake{n.Line, n.Column, card.Printable(n.path), fmt.Sprintf(format, args...)})
	}
}

// fields gives the reader of each key that a mapping may have.
type fields map[string]func(node)

func (r *reader) mapping(n node, known fields) {
	keys := strings.Join(slices.Sorted(maps.Keys(known)), ", ")
	if n.Kind != yaml.MappingNode {
		r.refuse(n, "want a mapping with any of %s", keys)
		return
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		name := strings.ToLower(pair[0].Value)
		switch key := (node{pair[0], n.path}); {
		case known[name] == nil || key.Kind != yaml.ScalarNode:
			r.refuse(key, "unknown key %s; the keys here are %s", card.Quote(pair[0].Value), keys)
		case seen[name]:
			r.refuse(key, "the key %s appears twice", card.Quote(name))
		default:
			seen[name] = true
			known[name](n.child(pair[1], "."+name))
		}
	}
}

// list reads each item. An empty list of what is allowed could mean "nothing" as
// well as "anything", so such a list must have items.
func (r *reader) list(n node, needsItems bool, item func(node)) {
	switch {
	case n.Kind != yaml.SequenceNode:
		r.refuse(n, "want a list")
	case needsItems && len(n.Content) == 0:
		r.refuse(n, "the list is empty; name what is allowed, or leave the key out to allow anything")
	case len(n.Content) > maxItems:
		r.refuse(n, "a list may have at most %d items", maxItems)
	default:
		for i, child := range n.Content {
			item(n.child(child, fmt.Sprintf("[%d]", i)))
		}
	}
}

func (r *reader) text(n node) string {
	text := strings.TrimSpace(n.Value)
	switch {
	case r.mayHaveTag(n.Node):
		// YAML takes a leading "!" for a tag and drops it, which would invert a rule.
		r.refuse(n, "put a value that starts with ! in quotes")
	case n.Kind != yaml.ScalarNode || n.Tag == "!!null" || text == "":
		r.refuse(n, "want a value")
	case len(text) > maxValueBytes:
		r.refuse(n, "a value may have at most %d bytes", maxValueBytes)
	default:
		return text
	}
	return ""
}

func (r *reader) oneOf(n node, choices ...string) string {
	text := strings.ToLower(r.text(n))
	if text != "" && !slices.Contains(choices, text) {
		r.refuse(n, "want one of %s", strings.Join(choices, ", "))
	}
	return text
}
