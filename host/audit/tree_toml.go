package audit

import (
	"errors"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// parseTOML reads a file twice: the decoder knows what is valid, and only the
// parser, which bounds the depth itself, knows where things are.
func parseTOML(data []byte) (*node, error) {
	if err := toml.Unmarshal(data, &struct{}{}); err != nil {
		failure := &syntaxError{language: "TOML"}
		if placed, ok := errors.AsType[*toml.DecodeError](err); ok {
			failure.line, failure.column = placed.Position()
		}
		return nil, failure
	}
	var parser unstable.Parser
	parser.Reset(data)
	root, members := &node{kind: object}, tomlMembers{}
	for table := root; parser.NextExpression(); {
		switch expression := parser.Expression(); expression.Kind {
		case unstable.Table:
			table = members.at(root, expression)
		case unstable.ArrayTable:
			members.at(root, expression).kind = other // no host keeps its servers in one
			table = &node{kind: object}
		case unstable.KeyValue:
			members.fill(members.at(table, expression), expression.Value())
		}
	}
	if parser.Error() != nil {
		return nil, &syntaxError{language: "TOML"}
	}
	return root, nil
}

// tomlMembers finds a table's members again, since a file may return to a table.
type tomlMembers map[tomlKey]*node

type tomlKey struct {
	table *node
	key   string
}

// at follows an expression's dotted key, and makes the tables on the way.
func (m tomlMembers) at(table *node, expression *unstable.Node) *node {
	for parts := expression.Key(); parts.Next(); {
		key := tomlKey{table, string(parts.Node().Data)}
		if m[key] == nil {
			m[key] = &node{kind: object, key: key.key, offset: int(parts.Node().Raw.Offset)}
			table.children = append(table.children, m[key])
		}
		table = m[key]
	}
	return table
}

func (m tomlMembers) fill(n *node, value *unstable.Node) *node {
	switch value.Kind {
	case unstable.String:
		n.kind, n.text = text, string(value.Data)
	case unstable.Bool:
		n.kind, n.text = boolean, string(value.Data)
	case unstable.Array:
		n.kind = array
		for items := value.Children(); items.Next(); {
			n.children = append(n.children, m.fill(&node{}, items.Node()))
		}
	case unstable.InlineTable:
		n.kind = object
		for pairs := value.Children(); pairs.Next(); {
			m.fill(m.at(n, pairs.Node()), pairs.Node().Value())
		}
	default:
		n.kind = other
	}
	return n
}
