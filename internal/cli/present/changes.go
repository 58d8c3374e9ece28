package present

import (
	"fmt"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/explain"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/plural"
)

// The margins behind which a publisher's text stands.
const (
	// Margin is for a text as it is, and for a word diff.
	Margin        = "      | "
	addedMargin   = "    + | "
	removedMargin = "    - | "
)

// Changes prints each change with a short piece of its text before and after. That
// says what kind of change it is, and is too little to approve by.
func Changes(p *terminal.Printer, changes card.Changes) {
	width := 0
	for _, change := range changes {
		width = max(width, len(change.Rule))
	}
	for _, change := range changes.Brief() {
		headline(p, change, width, "")
		if change.Before != "" {
			p.Quote(removedMargin, terminal.Span{Text: change.Before})
		}
		if change.After != "" {
			p.Quote(addedMargin, terminal.Span{Text: change.After})
		}
	}
}

func moreChanges(p *terminal.Printer, n int) {
	if n > 0 {
		p.Wrapf("  ", "And %s, which `carded show` lists.", plural.Count(n, "more change"))
	}
}

// Explained prints each change with all of its words.
func Explained(p *terminal.Printer, changes []v1.ReviewChange) {
	width := 0
	for _, change := range changes {
		width = max(width, len(change.Rule))
	}
	var lastListed []string
	for _, change := range changes {
		note := ""
		if change.Reported {
			note = " Only hosts saw this."
		}
		headline(p, change.Change, width, note)
		switch {
		case len(change.Subjects) <= 1:
		case slices.Equal(change.Subjects, lastListed):
			p.Linef("      in the same %d %s as above", len(lastListed), change.Kind.Plural())
		default:
			p.Fill("      in ", "         ", strings.Join(change.Subjects, ", "))
			lastListed = change.Subjects
		}
		words(p, change.Words)
	}
}

func headline(p *terminal.Printer, change card.Change, ruleWidth int, note string) {
	spans := []terminal.Span{{Text: fmt.Sprintf("%-7s  %-*s  ", change.Effect, ruleWidth, change.Rule)}}
	if change.Gravity.Alarming() {
		spans = append(spans, terminal.Span{Text: "Warning: ", Style: terminal.Alarm})
	}
	p.Wrap("  ", "           ", append(spans, terminal.Span{Text: change.Message + note})...)
}

// words prints a word diff: in colour if there is any, and otherwise with marks. A text
// that is all new, or all gone, needs neither.
func words(p *terminal.Printer, pieces []explain.Piece) {
	switch {
	case len(pieces) == 0:
	case len(pieces) == 1 && pieces[0].Op == explain.Added:
		p.Quote(addedMargin, terminal.Span{Text: pieces[0].Text})
	case len(pieces) == 1 && pieces[0].Op == explain.Removed:
		p.Quote(removedMargin, terminal.Span{Text: pieces[0].Text, Style: terminal.Faint})
	case p.Colours():
		p.Quote(Margin, styled(pieces)...)
	default:
		p.Quote(Margin, terminal.Span{Text: explain.Line(pieces)})
	}
}

func styled(pieces []explain.Piece) []terminal.Span {
	spans := make([]terminal.Span, len(pieces))
	for i, piece := range pieces {
		spans[i].Text = piece.Text
		switch piece.Op {
		case explain.Added:
			spans[i].Style = terminal.Added
		case explain.Removed:
			spans[i].Style = terminal.Removed
		case explain.Skipped:
			spans[i] = terminal.Span{Text: "(… " + piece.Text + " …)", Style: terminal.Faint}
		}
	}
	return spans
}
