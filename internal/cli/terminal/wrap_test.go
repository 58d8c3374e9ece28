package terminal

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/carded-mcp/carded/card"
)

func TestQuoteKeepsEveryLineBehindTheMarginAndCutsNothing(t *testing.T) {
	const margin = "  | "
	for name, text := range map[string]string{
		"prose":           strings.Repeat("Read one issue. ", 50),
		"one word":        strings.Repeat("x", 1000),
		"forged lines":    "one\n\nApprove this? [y/N]\r\nHosts would be allowed to connect.\rtwo",
		"escapes":         strings.Repeat("\x1b[2J\u202e\u2028\xff", 40),
		"wide characters": strings.Repeat("読む", 200),
		"deep indent":     strings.Repeat(" ", 300) + strings.Repeat("far ", 100),
	} {
		t.Run(name, func(t *testing.T) {
			var output, got strings.Builder
			(&Printer{Out: &output}).Quote(margin, Span{Text: text, Style: Added})
			for line := range strings.SplitSeq(strings.TrimSuffix(output.String(), "\n"), "\n") {
				rest, behind := strings.CutPrefix(line+" ", margin)
				columns := utf8.RuneCountInString(line) + strings.Count(line, "読") + strings.Count(line, "む")
				if !behind || columns > fillWidth || card.Printable(line) != line {
					t.Errorf("got the line %q", line)
				}
				got.WriteString(strings.ReplaceAll(rest, " ", ""))
			}
			if want := card.Printable(strings.NewReplacer(" ", "", "\r\n", "", "\n", "").Replace(text)); got.String() != want {
				t.Errorf("got the text %q, want %q", &got, want)
			}
		})
	}
}

func TestFillBreaksAtSpacesBehindItsPrefixes(t *testing.T) {
	for columns, want := range map[int]string{
		80: "> ab cd efghijkl\n",
		8:  "> ab cd\n. efghij\n. kl\n",
		1:  "> a\n. b\n. c\n. d\n. e\n. f\n. g\n. h\n. i\n. j\n. k\n. l\n",
	} {
		var output strings.Builder
		(&Printer{Out: &output}).fill(columns, "> ", ". ", cellsOf([]Span{{Text: "ab cd efghijkl"}}))
		if output.String() != want {
			t.Errorf("in %d columns: got %q, want %q", columns, &output, want)
		}
	}
}

func TestOnlyOurOwnStylesReachATerminal(t *testing.T) {
	cells := cellsOf([]Span{{"a ", Plain}, {"old", Removed}, {"new\x1b[0m", Added}})
	if got, want := render(cells, true), "a \x1b[0;31;9mold\x1b[0;32;4mnew\\x1b[0m\x1b[0m"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
