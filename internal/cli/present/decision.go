package present

import (
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

// Decision prints a verdict alone on the first line, where a script finds it, and then why.
func Decision(p *terminal.Printer, d trust.Decision) {
	if d.WouldBe != "" {
		p.Linef("%s (would be %s)", d.Verdict, d.WouldBe)
	} else {
		p.Linef("%s", d.Verdict)
	}
	Reasons(p, "  ", d.Reasons)
	if len(d.Run) > 0 {
		p.Linef("  A guard would run: %s", launch.Command(d.Run))
	}
	if d.Changes.Expands() {
		p.Linef("")
		Changes(p, d.Changes)
		moreChanges(p, d.MoreChanges)
	}
}

// Reasons prints each reason with its code.
func Reasons(p *terminal.Printer, indent string, reasons []trust.Reason) {
	for _, reason := range reasons {
		p.Wrapf(indent, "%s: %s", reason.Code, reason.Message)
	}
}
