package wrap

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/host/config"
)

// rewrite is a change to an entry, whatever its syntax.
type rewrite struct {
	// The first of set takes the place of the member pivot, and those that are new follow it.
	pivot  string
	set    []*config.Node
	remove []string
	// setEnv and removeEnv are the same for the member envKey.
	envKey    string
	setEnv    []*config.Node
	removeEnv []string
}

// editor turns a rewrite into splices that leave all other bytes as they are.
type editor struct {
	source
	step    string
	splices []splice
	// removed holds the members that are gone, by the braces that they were in.
	removed map[*config.Node][]*config.Node
}

// table is an object, with the nearest braces around its members. A TOML table that is
// written in lines has none.
type table struct{ node, braces *config.Node }

func (t table) enter(member *config.Node) table {
	if member.End > 0 {
		return table{member, member}
	}
	return table{member, t.braces}
}

func splicesFor(s source, top *config.Node, entry config.Entry, r rewrite) []splice {
	above := table{node: top}
	if entry.Node.End == 0 {
		for _, key := range entry.Path[:len(entry.Path)-1] {
			above = above.enter(above.node.Get(key))
		}
	}
	t, pivot, env := above.enter(entry.Node), entry.Node.Get(r.pivot), entry.Node.Get(r.envKey)
	outer, _ := s.indentAt(entry.Node.KeyStart)
	inner, _ := s.indentAt(pivot.KeyStart)
	e := editor{source: s, step: cmp.Or(strings.TrimPrefix(inner, outer), "  "), removed: map[*config.Node][]*config.Node{}}

	kept := slices.ContainsFunc(env.Members(), func(m *config.Node) bool { return !slices.Contains(r.removeEnv, m.Key) })
	switch {
	case kept || env.Kind == config.Object && env.End == 0 && len(r.setEnv) > 0:
		e.editEnv(t.enter(env), r)
	case len(r.setEnv) > 0:
		r.set = append(slices.Clone(r.set), object(r.envKey, r.setEnv...))
	default:
		r.remove = append(slices.Clone(r.remove), r.envKey)
	}
	if r.set[0].Key != r.pivot {
		r.remove = append(slices.Clone(r.remove), r.set[0].Key) // an empty one, which would be a second
		e.put(span{pivot.KeyStart, pivot.KeyEnd}, e.writeKey(r.set[0].Key))
	}
	e.replace(pivot, r.set[0])
	e.insertAfter(t, pivot, e.replaceKnown(t, r.set[1:]))
	e.removeAll(t, r.remove)
	e.removeLastCommas()
	return e.splices
}

func (e *editor) put(at span, text string) { e.splices = append(e.splices, splice{at, text}) }

func (e *editor) editEnv(env table, r rewrite) {
	added := e.replaceKnown(env, r.setEnv)
	e.removeAll(env, r.removeEnv)
	members := env.node.Children
	switch {
	case len(added) == 0:
	case len(members) == 0: // a TOML header with nothing below it
		end := e.endOfLine(env.node.KeyEnd)
		e.put(span{end, end}, e.writeMembers(added, e.lineEnd, layout{}, ""))
	case env.braces == nil:
		e.insertAfter(env, members[len(members)-1], added)
	case env.node != env.braces: // dotted keys in an inline table
		pair := e.pairOf(members[0])
		e.put(span{pair.start, pair.start}, e.writeMembers(added, string(e.data[pair.start:members[0].KeyStart]), layout{}, ", "))
	default: // at the top, where they come between no member and its comment
		l := e.layoutOf(members[0])
		e.put(span{env.node.Start + 1, env.node.Start + 1}, e.writeMembers(added, cmp.Or(l.newLine, " "), l, ","))
	}
}

// replaceKnown sets the members that the table has, and returns the others.
func (e *editor) replaceKnown(t table, members []*config.Node) (unknown []*config.Node) {
	for _, member := range members {
		if old := t.node.Get(member.Key); old.End > 0 {
			e.replace(old, member)
		} else {
			unknown = append(unknown, member)
		}
	}
	return unknown
}

// replace keeps the comments of a list or an object, at its top.
func (e *editor) replace(old, value *config.Node) {
	if sameValue(old, value) {
		return
	}
	at, l := span{old.Start, old.End}, e.layoutOf(old)
	if e.toml || len(old.Children) > 0 && !bytes.ContainsAny(e.data[at.start:at.end], "\r\n") {
		l = layout{}
	}
	text := e.writeValue(value, l)
	if comments := e.commentsIn(at, cmp.Or(l.deeper().newLine, e.lineEnd)); comments != "" && len(value.Children) > 0 {
		opening := len(text) - len(strings.TrimLeft(text[1:], " \t\r\n"))
		text = text[:opening] + comments + text[opening:]
	}
	e.put(at, text)
}

func sameValue(a, b *config.Node) bool {
	return a.Kind == b.Kind && a.Text == b.Text &&
		slices.EqualFunc(a.Children, b.Children, func(x, y *config.Node) bool { return x.Key == y.Key && sameValue(x, y) })
}

func (e *editor) layoutOf(member *config.Node) layout {
	if indent, first := e.indentAt(e.pairOf(member).start); first {
		return layout{e.lineEnd + indent, e.step}
	}
	return layout{}
}

// insertAfter writes members as their neighbour is written, with the same dotted keys before theirs.
func (e *editor) insertAfter(t table, neighbour *config.Node, members []*config.Node) {
	pair, l := e.pairOf(neighbour), e.layoutOf(neighbour)
	at, before := pair.end, l.separator()
	if t.braces == nil {
		at, before = e.endOfLine(at), l.newLine
	}
	if len(members) > 0 {
		e.put(span{at, at}, e.writeMembers(members, before+string(e.data[pair.start:neighbour.KeyStart]), l, ""))
	}
}

func (e *editor) writeMembers(members []*config.Node, before string, l layout, after string) string {
	var text strings.Builder
	for _, member := range members {
		text.WriteString(before + e.writeMember(member, l) + after)
	}
	return text.String()
}

func (e *editor) removeAll(t table, keys []string) {
	for _, member := range t.node.Members() {
		if slices.Contains(keys, member.Key) {
			e.remove(t, member)
		}
	}
}

func (e *editor) remove(t table, member *config.Node) {
	if member.End == 0 {
		if line := e.lineAt(member.KeyStart); t.braces == nil && bytes.HasPrefix(bytes.TrimSpace(e.data[line.start:line.end]), []byte("[")) {
			e.cut(span{line.start + bytes.IndexByte(e.data[line.start:], '['), member.KeyEnd + bytes.IndexByte(e.data[member.KeyEnd:], ']') + 1}, "")
		}
		for _, inner := range member.Members() {
			e.remove(t, inner)
		}
		return
	}
	pair := e.pairOf(member)
	if t.braces != nil {
		e.removed[t.braces] = append(e.removed[t.braces], member)
		if comma, found := e.commaAfter(pair.end); found {
			pair.end = comma.end
		}
	}
	var comments string
	if l := e.layoutOf(member); !e.toml || l.newLine != "" { // an inline table may not be broken into lines
		comments = e.commentsIn(pair, cmp.Or(l.newLine, e.lineEnd))
	}
	e.cut(pair, comments)
}

// cut leaves only comments of a span, and no empty line.
func (e *editor) cut(at span, comments string) {
	indent, first := e.indentAt(at.start)
	rest := bytes.TrimLeft(e.data[at.end:], " \t")
	lineStart := at.start - len(indent)
	switch {
	case !first && comments == "":
		at.start = lineStart
	case !first || len(rest) > 0 && !isLineEnd(rest[0]):
	case comments != "":
		comments = strings.TrimRight(comments, " \t\r\n")
	default:
		above := bytes.TrimSuffix(bytes.TrimSuffix(e.data[:lineStart], []byte("\n")), []byte("\r"))
		at = span{len(above), len(e.data) - len(rest)}
	}
	e.put(at, comments)
}

// removeLastCommas takes away a comma that no member follows any more, unless the braces ended with one.
func (e *editor) removeLastCommas() {
	for braces, removed := range e.removed {
		members := writtenIn(braces)
		last := slices.MaxFunc(members, byPlace)
		if _, trailing := e.commaAfter(last.End); trailing || !slices.Contains(removed, last) {
			continue
		}
		if members = slices.DeleteFunc(members, func(m *config.Node) bool { return slices.Contains(removed, m) }); len(members) > 0 {
			comma, _ := e.commaAfter(slices.MaxFunc(members, byPlace).End)
			e.put(comma, "")
		}
	}
}

func byPlace(a, b *config.Node) int { return a.End - b.End }

// writtenIn returns an object's members, and for dotted keys those that they lead to.
func writtenIn(n *config.Node) (members []*config.Node) {
	for _, member := range n.Members() {
		if member.End > 0 {
			members = append(members, member)
		} else {
			members = append(members, writtenIn(member)...)
		}
	}
	return members
}

func text(key, value string) *config.Node {
	return &config.Node{Kind: config.Text, Key: key, Text: value}
}

func list(key string, words []string) *config.Node {
	n := &config.Node{Kind: config.Array, Key: key}
	for _, word := range words {
		n.Children = append(n.Children, text("", word))
	}
	return n
}

func object(key string, members ...*config.Node) *config.Node {
	return &config.Node{Kind: config.Object, Key: key, Children: members}
}
