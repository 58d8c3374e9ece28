package wrap

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/host/config"
)

// assignment is the value that a setting must have, and the keys to it from the top of a file. A null one must
// be absent. In TOML it is a table at the top.
type assignment struct {
	path  []string
	value *config.Node
}

func valueAt(n *config.Node, path []string) *config.Node {
	for _, key := range path {
		n = n.Get(key)
	}
	return n
}

// without returns a copy of an object that lacks some settings, and the objects that held only those.
func without(n *config.Node, all []assignment) *config.Node {
	rest := object(n.Key)
	for _, member := range n.Members() {
		var below []assignment
		for _, s := range all {
			if s.path[0] == member.Key {
				below = append(below, assignment{s.path[1:], s.value})
			}
		}
		switch {
		case slices.ContainsFunc(below, func(s assignment) bool { return len(s.path) == 0 }):
		case len(below) == 0 || member.Kind != config.Object:
			rest.Children = append(rest.Children, member)
		default:
			if inner := without(member, below); len(inner.Children) > 0 {
				rest.Children = append(rest.Children, inner)
			}
		}
	}
	return rest
}

var errSettingsTangled = errors.New("the list is written there in a way that cannot be edited: take it out by hand")

// withAssignments returns a file's text with some assignments. It reads each step's result again,
// so what it returns has them, and has lost no other.
func withAssignments(d *config.Document, all []assignment) ([]byte, error) {
	all = slices.DeleteFunc(slices.Clone(all), func(s assignment) bool { return s.holdsIn(d.Top) })
	rest := without(d.Top, all)
	for _, s := range all {
		// A step takes out, or puts in. TOML may name a table in two headers.
		for step := 0; !s.holdsIn(d.Top); step++ {
			data, err := s.step(d)
			if err != nil {
				return nil, err
			}
			if d, err = d.File.Parse(data); err != nil || step > maxSteps {
				return nil, errSettingsTangled
			}
		}
	}
	if !sameValue(rest, without(d.Top, all)) {
		return nil, errSettingsTangled
	}
	return d.Data, nil
}

const maxSteps = 4

func (s assignment) holdsIn(top *config.Node) bool {
	value := valueAt(top, s.path)
	if s.value.Kind == config.Null {
		return value.Key == "" // a member that is null has its key
	}
	return sameValue(value, s.value)
}

// step returns the file's text one edit nearer to the setting.
func (s assignment) step(d *config.Document) ([]byte, error) {
	e := editor{source: newSource(d), step: "  ", removed: map[*config.Node][]*config.Node{}}
	t, path := table{node: d.Top}, s.path
	if d.Top.End > 0 {
		t.braces = d.Top
	}
	for len(path) > 1 && t.node.Get(path[0]).Key != "" {
		if t = t.enter(t.node.Get(path[0])); t.node.Kind != config.Object {
			return nil, fmt.Errorf("its %s is not an object", path[0])
		}
		path = path[1:]
	}
	member := new(*s.value)
	member.Key = path[len(path)-1]
	for _, key := range slices.Backward(path[:len(path)-1]) {
		member = object(key, member)
	}
	if members := d.Top.Members(); len(members) > 0 && !e.toml {
		indent, _ := e.indentAt(members[0].KeyStart)
		e.step = cmp.Or(indent, e.step)
	}

	switch exists := t.node.Get(member.Key).Key != ""; {
	case s.value.Kind == config.Null || e.toml && exists:
		e.removeAll(t, []string{member.Key})
		e.removeLastCommas()
	case t.braces == nil:
		return e.withAtEnd(member), nil
	case len(t.node.Children) == 0:
		indent, _ := e.indentAt(cmp.Or(t.node.KeyStart, t.node.Start))
		l := layout{e.lineEnd + indent, e.step}
		e.put(span{t.node.Start + 1, t.node.Start + 1}, e.writeMembers([]*config.Node{member}, l.deeper().newLine, l.deeper(), l.newLine))
	default:
		e.editEnv(t, rewrite{setEnv: []*config.Node{member}})
	}
	// Each table that a TOML header names takes that header out.
	return spliced(d.Data, span{0, len(d.Data)}, slices.Compact(e.splices))
}

// withAtEnd returns the text with a further TOML table, or with the first value of a JSON file.
func (e *editor) withAtEnd(member *config.Node) []byte {
	var out strings.Builder
	before := bytes.TrimRight(e.data, " \t\r\n")
	if out.Write(before); len(bytes.TrimPrefix(before, []byte(byteOrderMark))) > 0 {
		out.WriteString(e.lineEnd + e.lineEnd)
	}
	if e.toml {
		out.WriteString("[" + e.writeKey(member.Key) + "]" + e.writeMembers(member.Children, e.lineEnd, layout{}, ""))
	} else {
		out.WriteString(e.writeValue(object("", member), layout{e.lineEnd, e.step}))
	}
	return []byte(out.String() + e.lineEnd)
}
