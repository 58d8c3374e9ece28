package config

import (
	"bytes"
	"errors"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// parseTOML reads a file twice: the decoder knows what is valid, and only the
// parser, which bounds the depth itself, knows where things are.
func parseTOML(data []byte) (*Node, error) {
	if err := toml.Unmarshal(data, &struct{}{}); err != nil {
		failure := &syntaxError{language: "TOML"}
		if placed, ok := errors.AsType[*toml.DecodeError](err); ok {
			failure.line, failure.column = placed.Position()
		}
		return nil, failure
	}
	var parser unstable.Parser
	parser.Reset(data)
	root, members := &Node{Kind: Object}, tomlMembers{}
	for table := root; parser.NextExpression(); {
		switch expression := parser.Expression(); expression.Kind {
		case unstable.Table:
			table = members.at(root, expression)
		case unstable.ArrayTable:
			members.at(root, expression).Kind = Other // no host keeps its servers in one
			table = &Node{Kind: Object}
		case unstable.KeyValue:
			members.assign(table, expression, data)
		}
	}
	if parser.Error() != nil {
		return nil, &syntaxError{language: "TOML"}
	}
	return root, nil
}

// tomlMembers finds a table's members again, since a file may return to a table.
type tomlMembers map[tomlKey]*Node

type tomlKey struct {
	table *Node
	key   string
}

// at follows an expression's dotted key, and makes the tables on the way.
func (m tomlMembers) at(table *Node, expression *unstable.Node) *Node {
	for parts := expression.Key(); parts.Next(); {
		key := tomlKey{table, string(parts.Node().Data)}
		if m[key] == nil {
			m[key] = &Node{Kind: Object, Key: key.key}
			m[key].KeyStart, m[key].KeyEnd = span(parts.Node())
			table.Children = append(table.Children, m[key])
		}
		table = m[key]
	}
	return table
}

func (m tomlMembers) fill(n *Node, value *unstable.Node, data []byte) *Node {
	switch value.Kind {
	case unstable.String:
		n.Kind, n.Text = Text, string(value.Data)
		n.Start, n.End = span(value)
	case unstable.Bool:
		n.Kind, n.Text = Boolean, string(value.Data)
	case unstable.Array:
		n.Kind = Array
		for items := value.Children(); items.Next(); {
			n.Children = append(n.Children, m.fill(&Node{}, items.Node(), data))
		}
	case unstable.InlineTable:
		n.Kind = Object
		for pairs := value.Children(); pairs.Next(); {
			m.assign(n, pairs.Node(), data)
		}
	default:
		n.Kind = Other
	}
	return n
}

// assign gives a table the member that a key and value define.
func (m tomlMembers) assign(table *Node, pair *unstable.Node, data []byte) {
	n := m.fill(m.at(table, pair), pair.Value(), data)
	var keyEnd int
	for parts := pair.Key(); parts.Next(); {
		_, keyEnd = span(parts.Node())
	}
	_, n.End = span(pair)
	n.Start = len(data) - len(bytes.TrimLeft(data[keyEnd:], " \t="))
}

func span(n *unstable.Node) (start, end int) {
	return int(n.Raw.Offset), int(n.Raw.Offset + n.Raw.Length)
}
