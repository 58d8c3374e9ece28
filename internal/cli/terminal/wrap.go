package terminal

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"
	"golang.org/x/text/width"

	"github.com/carded-mcp/carded/card"
)

// A Style is how text looks where there is colour. It is an SGR parameter string.
type Style string

// The styles. Added and Removed differ in more than their colour.
const (
	Plain   Style = ""
	Added   Style = "32;4"
	Removed Style = "31;9"
	Faint   Style = "2"
	Alarm   Style = "31;1"
)

// A Span is a stretch of anyone's text in one style.
type Span struct {
	Text  string
	Style Style
}

// fillWidth is the widest that filled text gets, and its width in a file or pipe.
const fillWidth = 100

// Colours reports whether styles show. They do on a terminal, unless TERM or NO_COLOR says no.
func (p *Printer) Colours() bool {
	kind := os.Getenv("TERM")
	return IsTerminal(p.Out) && kind != "" && kind != "dumb" && os.Getenv("NO_COLOR") == ""
}

// Wrap prints one line behind the prefix first. Where a terminal would break it, and so
// let its rest start at the edge like a line of ours, it goes on behind the prefix rest.
// In a file or pipe it stays one line.
func (p *Printer) Wrap(first, rest string, spans ...Span) {
	p.fill(p.columns(), first, rest, cellsOf(spans))
}

// Wrapf is [Printer.Wrap] for a plain sentence, whose further lines are indented a little more.
func (p *Printer) Wrapf(indent, format string, args ...any) {
	p.Wrap(indent, indent+"  ", Span{Text: fmt.Sprintf(format, args...)})
}

// Fill is like [Printer.Wrap], but keeps to a readable width in a file or pipe too.
func (p *Printer) Fill(first, rest, text string) {
	p.fill(min(p.columns(), fillWidth), first, rest, cellsOf([]Span{{Text: text}}))
}

// Quote prints someone else's text whole, with its own line breaks and with long lines
// filled. Every line stands behind the margin, so none can pass for ours.
func (p *Printer) Quote(margin string, spans ...Span) {
	columns := min(p.columns(), fillWidth)
	for _, line := range splitLines(spans) {
		cells := cellsOf(line)
		indent := max(slices.IndexFunc(cells, func(c cell) bool { return c.char != ' ' }), 0)
		p.fill(columns, margin, margin+strings.Repeat(" ", min(indent, columns/4)), cells)
	}
}

// columns is the terminal's width. Anything else has no bound.
func (p *Printer) columns() int {
	if file, ok := p.Out.(*os.File); ok {
		if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
			return columns
		}
	}
	return math.MaxInt
}

func splitLines(spans []Span) [][]Span {
	lines := [][]Span{nil}
	for _, span := range spans {
		for i, text := range strings.Split(strings.ReplaceAll(span.Text, "\r\n", "\n"), "\n") {
			if i > 0 {
				lines = append(lines, nil)
			}
			lines[len(lines)-1] = append(lines[len(lines)-1], Span{text, span.Style})
		}
	}
	return lines
}

// A cell is one character that is safe to print.
type cell struct {
	char  rune
	style Style
}

func cellsOf(spans []Span) (cells []cell) {
	for _, span := range spans {
		for _, char := range card.Printable(span.Text) {
			cells = append(cells, cell{char, span.Style})
		}
	}
	return cells
}

// columns errs on the wide side, since terminals disagree on what combines.
func (c cell) columns() int {
	if kind := width.LookupRune(c.char).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// fill drops nothing but the one space at which it breaks a line. The prefixes are ASCII.
func (p *Printer) fill(columns int, first, rest string, cells []cell) {
	colours := p.Colours()
	for prefix := first; ; prefix = rest {
		var line []cell
		line, cells = breakLine(cells, columns-len(prefix))
		fmt.Fprintln(p.Out, strings.TrimRight(prefix+render(line, colours), " "))
		if len(cells) == 0 {
			return
		}
	}
}

// breakLine breaks at the last space that fits, or else inside a word. It always makes progress.
func breakLine(cells []cell, room int) (line, rest []cell) {
	space, inText := 0, false
	for i, c := range cells {
		if c.char == ' ' && inText {
			space = i
		}
		inText = inText || c.char != ' '
		room -= c.columns()
		switch {
		case room >= 0 || i == 0:
		case space > 0:
			return cells[:space], cells[space+1:]
		default:
			return cells[:i], cells[i:]
		}
	}
	return cells, nil
}

// render ends each line in the plain style, so that no style reaches the next margin.
func render(cells []cell, colours bool) string {
	var line strings.Builder
	current := Plain
	change := func(style Style) {
		if colours && style != current {
			fmt.Fprintf(&line, "\x1b[%sm", strings.TrimSuffix("0;"+string(style), ";"))
			current = style
		}
	}
	for _, c := range cells {
		change(c.style)
		line.WriteRune(c.char)
	}
	change(Plain)
	return line.String()
}
