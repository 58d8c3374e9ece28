package reviewer

import (
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// drawReview prints all of a review, the weightiest part first.
func drawReview(p *terminal.Printer, review v1.Review) {
	drawFindings(p, review)
	p.Heading("An approval")
	p.Wrapf("  ", "It would be for %s.", joinTerms(review.Terms))
	if len(review.Placeholders) > 0 {
		p.Wrapf("  ", "Placeholders, whose values `approve --value NAME=VALUE` names: %s.", strings.Join(review.Placeholders, ", "))
	}
	drawRemarks(p, review.Remarks)
	drawHosts(p, review.IfApproved)
}

// drawFindings prints the part of a review that does not depend on the ruling.
func drawFindings(p *terminal.Printer, review v1.Review) {
	p.Linef("Server")
	present.Row(p, "Name", present.Title(*review.Server))
	present.Details(p, *review.Server)
	if review.AskedBy.Devices > 0 {
		present.Row(p, "Asked by", review.AskedBy.Names())
	}
	if review.Dependents.Devices > 0 {
		present.Row(p, "Used on", review.Dependents.Count())
	}
	if review.Unmet != "" {
		p.Heading("A host was refused all the same, for " + review.Unmet + ".")
	}
	if len(review.Warnings) > 0 {
		p.Heading("Look closely")
	}
	for _, warning := range review.Warnings {
		p.Wrap("  ", "    ", terminal.Span{Text: warning, Style: terminal.Alarm})
	}
	drawRefusals(p, review.Refusals)
	if len(review.Changes) > 0 {
		title := "Changes since the approval, gravest first"
		if review.Server.Approval == nil {
			title = "What to weigh, gravest first"
		}
		p.Heading(title)
		present.Explained(p, review.Changes)
	}
	drawTexts(p, "New text that a model would read", review.Texts, true)
	drawTexts(p, "New text that an approval would leave out", review.Texts, false)
	if len(review.ReviewedTools) > 0 {
		p.Heading("Tools that hosts reported, and that were reviewed")
		p.Fill("  ", "  ", present.ToolNames(review.ReviewedTools))
	}
	drawReported(p, "Reported by hosts, and not yet reviewed", review.Reported, review.Reviewed)
	drawReported(p, "Reported by hosts and turned down; only approve --reported takes one up", review.Refused, review.Reviewed)
}

func drawRefusals(p *terminal.Printer, refusals []v1.Refusal) {
	if len(refusals) > 0 {
		p.Heading("Refused before")
	}
	for _, refusal := range refusals {
		p.Wrap("  ", "    ", terminal.Span{Text: refusal.Message, Style: terminal.Alarm})
		p.Quote(present.Margin, terminal.Span{Text: refusal.Why()})
	}
}

// drawTexts prints whole the new texts that the terms allow, or those that they do not.
func drawTexts(p *terminal.Printer, title string, texts []v1.Text, allowed bool) {
	texts = slices.DeleteFunc(slices.Clone(texts), func(text v1.Text) bool { return text.Status != v1.TextNew || text.Allowed != allowed })
	if len(texts) > 0 {
		p.Heading(title)
	}
	for _, text := range texts {
		origin := text.Sources.String()
		if text.Refused {
			origin += "; turned down before, as " + text.ID.Short()
		}
		p.Wrapf("  ", "The %s (%s)", text.Title, origin)
		p.Quote(present.Margin, terminal.Span{Text: text.Text})
	}
}

// drawReported lists facts with the ids that --reported takes. It spells out only those
// that no model reads, since the others are among the review's texts.
func drawReported(p *terminal.Printer, title string, facts []v1.ReportedFact, reviewed v1.Reviewed) {
	if len(facts) > 0 {
		p.Heading(title)
	}
	for _, fact := range facts {
		part := "not part of this ruling"
		if slices.Contains(reviewed.Reported, fact.ID) {
			part = "part of this ruling"
		}
		p.Wrapf("  ", "%s  %s (%s)", fact.ID.Short(), fact.Describe(), part)
		if !fact.Kind.ReadByModel() {
			p.Quote(present.Margin, terminal.Span{Text: fact.Text()})
		}
	}
}

// drawFacts prints facts as the JSON that is stored.
func drawFacts(p *terminal.Printer, facts card.Facts) {
	p.Heading("Facts")
	for _, fact := range facts {
		p.Wrapf("  ", "%s (%s)", fact.Describe(), fact.Sources)
		if len(fact.Value) > 0 {
			p.Quote(present.Margin, terminal.Span{Text: string(fact.Value)})
		}
	}
}
