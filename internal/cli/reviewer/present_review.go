package reviewer

import (
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// printItem prints a server with all that a verdict on it is bound to.
func printItem(p *terminal.Printer, item v1.Review) {
	present.Server(p, *item.Server)
	if len(item.ReviewedTools) > 0 {
		p.Heading("Tools that hosts reported, and that were reviewed")
		p.Lines("  ", present.Wrap(present.ToolNames(item.ReviewedTools), ", "))
	}
	printReported(p, "Reported by hosts, and not yet reviewed", item.Reported)
	if len(item.ReportedChanges) > 0 {
		p.Heading("What those change")
		present.Changes(p, item.ReportedChanges)
	}
	printReported(p, "Reported by hosts and turned down; only approve --reported takes one up", item.Refused)
	if item.Unmet != "" {
		p.Heading("A host was refused all the same, for " + item.Unmet + ".")
	}
}

func printReported(p *terminal.Printer, title string, facts []v1.ReportedFact) {
	if len(facts) > 0 {
		p.Heading(title)
	}
	for _, fact := range facts {
		p.Linef("  %s  %s", fact.ID.Short(), fact.Describe())
		printFactValue(p, fact.Fact)
	}
}

func printFacts(p *terminal.Printer, facts card.Facts) {
	p.Heading("Facts")
	for _, fact := range facts {
		p.Linef("  %s (%s)", fact.Describe(), fact.Sources)
		printFactValue(p, fact)
	}
}

// printFactValue prints a fact whole: what is cut off would be approved unread.
func printFactValue(p *terminal.Printer, fact card.Fact) {
	for line := range slices.Chunk([]rune(string(fact.Value)), present.LineWidth) {
		p.Linef("    %s", string(line))
	}
}
