package main

import (
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
)

// item prints a server with all that a verdict on it is bound to.
func (p *printer) item(item v1.Review) {
	p.server(*item.Server)
	if len(item.ReviewedTools) > 0 {
		p.heading("Tools that hosts reported, and that were reviewed")
		p.lines("  ", wrap(toolNames(item.ReviewedTools), ", "))
	}
	p.reported("Reported by hosts, and not yet reviewed", item.Reported)
	if len(item.ReportedChanges) > 0 {
		p.heading("What those change")
		p.changes(item.ReportedChanges)
	}
	p.reported("Reported by hosts and turned down; only approve --reported takes one up", item.Refused)
	if item.Unmet != "" {
		p.heading("A host was refused all the same, for " + item.Unmet + ".")
	}
}

func (p *printer) reported(title string, facts []v1.ReportedFact) {
	if len(facts) > 0 {
		p.heading(title)
	}
	for _, fact := range facts {
		p.linef("  %s  %s", fact.ID.Short(), fact.Describe())
		p.factValue(fact.Fact)
	}
}

func (p *printer) facts(facts card.Facts) {
	p.heading("Facts")
	for _, fact := range facts {
		p.linef("  %s (%s)", fact.Describe(), fact.Sources)
		p.factValue(fact)
	}
}

// factValue prints a fact whole: what is cut off would be approved unread.
func (p *printer) factValue(fact card.Fact) {
	for line := range slices.Chunk([]rune(string(fact.Value)), lineWidth) {
		p.linef("    %s", string(line))
	}
}
