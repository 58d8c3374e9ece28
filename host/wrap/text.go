package wrap

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/trust/hosts"
)

// span is a part of a file's bytes.
type span struct{ start, end int }

func (s span) holds(inner span) bool    { return s.start <= inner.start && inner.end <= s.end }
func (s span) overlaps(other span) bool { return s.start < other.end && other.start < s.end }
func (s span) with(other span) span     { return span{min(s.start, other.start), max(s.end, other.end)} }

// splice puts text in place of a span.
type splice struct {
	span
	text string
}

var errTangled = errors.New("its entries are written into each other in a way that cannot be edited")

// spliced returns a part of data with the splices made.
func spliced(data []byte, part span, splices []splice) ([]byte, error) {
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	out, at := make([]byte, 0, part.end-part.start), part.start
	for _, s := range splices {
		if s.start < at {
			return nil, errTangled
		}
		out, at = append(append(out, data[at:s.start]...), s.text...), s.end
	}
	return append(out, data[at:part.end]...), nil
}

// source is a file's text, and the way that it is written.
type source struct {
	data    []byte
	toml    bool
	lineEnd string
}

func newSource(d *config.Document) source {
	s := source{d.Data, d.Syntax == hosts.TOML, "\n"}
	if at := bytes.IndexAny(d.Data, "\r\n"); at >= 0 {
		s.lineEnd = string(d.Data[at:s.nextLine(at)])
	}
	return s
}

// indentAt returns the space before a place, and whether its line has nothing else before it.
func (s source) indentAt(at int) (indent string, first bool) {
	before := bytes.TrimRight(s.data[:at], " \t")
	return string(s.data[len(before):at]), len(before) == 0 || string(before) == byteOrderMark || isLineEnd(before[len(before)-1])
}

const byteOrderMark = "\uFEFF"

func isLineEnd(c byte) bool { return c == '\r' || c == '\n' }

// lineAt returns the line that a place is on, without its end.
func (s source) lineAt(at int) span {
	start := bytes.LastIndexAny(s.data[:at], "\r\n") + 1
	if start == 0 && bytes.HasPrefix(s.data, []byte(byteOrderMark)) {
		start = len(byteOrderMark)
	}
	return span{start, s.endOfLine(at)}
}

func (s source) endOfLine(at int) int {
	if length := bytes.IndexAny(s.data[at:], "\r\n"); length >= 0 {
		return at + length
	}
	return len(s.data)
}

// nextLine steps over the line end at a place.
func (s source) nextLine(at int) int {
	if bytes.HasPrefix(s.data[at:], []byte("\r\n")) {
		return at + 2
	}
	return min(at+1, len(s.data))
}

// The tokens that hold free text: strings, and in the group comments.
var (
	jsonText = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|(//[^\r\n]*|(?s:/\*.*?\*/))`)
	tomlText = regexp.MustCompile(`(?s:"""(?:[^\\]|\\.)*?"{3,5}|'''.*?'{3,5})|"(?:[^"\\]|\\.)*"|'[^']*'|(#[^\r\n]*)`)

	untilComma = regexp.MustCompile(`^(?:\s|(?://|#)[^\r\n]*[\r\n]|/\*(?:[^*]|\*+[^*/])*\*+/)*,`)
	// dottedKeys are those before the last part of a TOML key.
	dottedKeys = regexp.MustCompile(`(?:(?:[\w-]+|"(?:[^"\\]|\\.)*"|'[^']*')[ \t]*\.[ \t]*)*$`)
	bareKey    = regexp.MustCompile(`^[\w-]+$`)
)

// commentsIn returns the comments of a span, each with the separator after it.
func (s source) commentsIn(part span, separator string) string {
	tokens := jsonText
	if s.toml {
		tokens = tomlText
	}
	var comments strings.Builder
	for _, match := range tokens.FindAllSubmatch(s.data[part.start:part.end], -1) {
		if len(match[1]) > 0 {
			comments.WriteString(string(match[1]) + separator)
		}
	}
	return comments.String()
}

// commaAfter returns the comma that follows a value.
func (s source) commaAfter(at int) (comma span, found bool) {
	end := at + len(untilComma.Find(s.data[at:]))
	return span{end - 1, end}, end > at
}

// pairOf returns where a member is written, from the start of its dotted key.
func (s source) pairOf(member *config.Node) span {
	if !s.toml {
		return span{member.KeyStart, member.End}
	}
	return span{member.KeyStart - len(dottedKeys.Find(s.data[s.lineAt(member.KeyStart).start:member.KeyStart])), member.End}
}

// extentOf returns the span that holds all of a member. In TOML that is whole lines,
// and those of other members may lie between them.
func (s source) extentOf(member *config.Node) span {
	extent := span{member.KeyStart, max(member.KeyEnd, member.End)}
	if !s.toml {
		return extent
	}
	for _, inner := range member.Members() {
		extent = extent.with(s.extentOf(inner))
	}
	return span{s.lineAt(extent.start).start, s.endOfLine(extent.end)}
}

// layout says how to write a member.
type layout struct {
	// newLine ends a line and indents the next, and step indents a level further. Both are
	// empty for what is written on one line.
	newLine, step string
}

func (l layout) deeper() layout    { return layout{l.newLine + l.step, l.step} }
func (l layout) separator() string { return "," + cmp.Or(l.newLine, " ") }

func (s source) writeMember(n *config.Node, l layout) string {
	if s.toml {
		return s.writeKey(n.Key) + " = " + s.writeValue(n, layout{})
	}
	return s.writeKey(n.Key) + ": " + s.writeValue(n, l)
}

func (s source) writeKey(key string) string {
	if s.toml && bareKey.MatchString(key) {
		return key
	}
	return quote(key)
}

func (s source) writeValue(n *config.Node, l layout) string {
	var items []string
	switch n.Kind {
	case config.Text:
		return quote(n.Text)
	case config.Array:
		if len(n.Children) == 0 {
			return "[]"
		}
		for _, item := range n.Children {
			items = append(items, s.writeValue(item, l.deeper()))
		}
		return "[" + l.deeper().newLine + strings.Join(items, l.deeper().separator()) + l.newLine + "]"
	case config.Object:
		for _, member := range n.Children {
			items = append(items, s.writeMember(member, l.deeper()))
		}
		return "{" + cmp.Or(l.deeper().newLine, " ") + strings.Join(items, l.deeper().separator()) + cmp.Or(l.newLine, " ") + "}"
	default:
		return n.Text
	}
}

// quote writes a string that JSON and TOML read alike.
func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // what was parsed is valid UTF-8
	return strings.ReplaceAll(string(quoted), "\x7f", `\u007f`)
}
