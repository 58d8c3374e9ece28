package explain

import (
	"regexp"
	"strings"

	"github.com/carded-mcp/carded/card"
)

// Line writes a word diff as one line of plain text, with [-removed-] and {+added+}
// words, and ↵ for a line break among those. It is safe for a terminal. Those four
// marks are always ours: where the publisher's text would make one, a backslash splits it.
func Line(pieces []Piece) string {
	var line []byte
	// write keeps a mark from forming where two stretches meet.
	write := func(text string) {
		if len(line) > 0 && text != "" && isMark(line[len(line)-1], text[0]) {
			line = append(line, '\\')
		}
		line = append(line, text...)
	}
	for _, piece := range pieces {
		open, end, lineBreak := "", "", " "
		switch piece.Op {
		case Added:
			open, end, lineBreak = "{+", "+}", " ↵ "
		case Removed:
			open, end, lineBreak = "[-", "-]", " ↵ "
		case Skipped:
			open, end = "(… ", " …)"
		}
		write(open)
		text := card.Printable(spaces.ReplaceAllStringFunc(piece.Text, func(run string) string {
			if strings.Contains(run, "\n") {
				return lineBreak
			}
			return " "
		}))
		for i := range len(text) {
			write(text[i : i+1])
		}
		write(end)
	}
	return string(line)
}

var spaces = regexp.MustCompile(`[ \t\r\n]{2,}|[\t\r\n]`)

func isMark(first, second byte) bool {
	switch string([]byte{first, second}) {
	case "{+", "+}", "[-", "-]":
		return true
	}
	return false
}
