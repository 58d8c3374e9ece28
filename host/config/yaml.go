package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
)

// maxYAMLValues counts a value again for each alias of it.
const maxYAMLValues = 100_000

// parseYAML gives each value the offset of its line, and no more.
func parseYAML(data []byte) (*Node, error) {
	r := yamlReader{starts: []int{0, 0}}
	for line := range bytes.Lines(data) {
		r.starts = append(r.starts, r.starts[len(r.starts)-1]+len(line))
	}
	top := &Node{Kind: Object}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return top, nil
		} else if err != nil {
			failure := &syntaxError{language: "YAML"}
			_, _ = fmt.Sscanf(err.Error(), "yaml: line %d", &failure.line) // the parser gives none for the first
			return nil, failure
		}
		n := r.read(document.Content[0], 0)
		if r.err != nil || n.Kind != Object && n.Kind != Null {
			return n, r.err
		}
		top.Children = append(top.Children, n.Children...)
	}
}

type yamlReader struct {
	// starts holds the offset of each line, by its number.
	starts []int
	values int
	err    error
}

func (r *yamlReader) read(value *yaml.Node, depth int) *Node {
	n := &Node{}
	n.Start, n.End = r.span(value)
	r.values++
	switch {
	case r.err != nil:
	case depth > maxDepth:
		r.err = errTooDeep
	case r.values > maxYAMLValues:
		r.err = fmt.Errorf("it has more than %d values", maxYAMLValues)
	case value.Kind == yaml.AliasNode:
		return r.read(value.Alias, depth+1)
	case value.Kind == yaml.MappingNode:
		n.Kind, n.Children = Object, r.members(value, depth+1)
	case value.Kind == yaml.SequenceNode:
		n.Kind = Array
		for _, item := range value.Content {
			n.Children = append(n.Children, r.read(item, depth+1))
		}
	case value.ShortTag() == "!!bool":
		n.Kind, n.Text = Boolean, value.Value
	case value.ShortTag() != "!!null":
		n.Kind, n.Text = Text, value.Value
	}
	return n
}

// members puts those that are merged in first, so that the mapping's own win.
func (r *yamlReader) members(mapping *yaml.Node, depth int) (members []*Node) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		member := r.read(pair[1], depth)
		if pair[0].ShortTag() != "!!merge" {
			member.Key = r.read(pair[0], depth).Text
			member.KeyStart, member.KeyEnd = r.span(pair[0])
			members = append(members, member)
			continue
		}
		merged := []*Node{member}
		if member.Kind == Array {
			merged = member.Children
		}
		for _, other := range merged {
			members = slices.Concat(other.Members(), members)
		}
	}
	return members
}

func (r *yamlReader) span(value *yaml.Node) (start, end int) {
	start = r.starts[min(value.Line, len(r.starts)-1)]
	return start, start + 1
}
