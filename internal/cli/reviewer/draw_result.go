package reviewer

import (
	"cmp"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/trust"
)

// drawResult prints a recorded ruling, and what hosts now get.
func drawResult(p *terminal.Printer, result v1.RulingResult) {
	name, digest := cmp.Or(result.Name, result.ServerID), result.Digest.Short()
	switch {
	case fallsShort(result):
		p.Wrapf("", "Approved %s at %s for %s, but that is not enough. The terms: %s.", name, digest, result.Org, joinTerms(result.Terms))
	case result.Outcome == trust.Approved:
		p.Wrapf("", "Approved %s at %s for %s: %s.", name, digest, result.Org, joinTerms(result.Terms))
	case result.Outcome == trust.Rejected:
		p.Wrapf("", "Rejected %s at %s for %s. What was approved before stays approved.", name, digest, result.Org)
	case result.Outcome == trust.Withdrawn:
		p.Wrapf("", "Withdrew the approval of %s for %s.", name, result.Org)
	case result.Outcome == trust.Retired:
		p.Wrapf("", "Recorded the retirement of %s from %s for %s.", result.Release, name, result.Org)
	}
	if result.Repeated {
		p.Wrapf("  ", "This was already recorded at %s, so nothing was done again.", terminal.Timestamp(result.At))
	}
	drawRemarks(p, result.Remarks)
	if result.Outcome == trust.Retired {
		p.Wrapf("  ", "%s", result.Hosts.Message) // that hosts lose the release is no alarm
		return
	}
	drawHosts(p, result.Hosts)
}

// fallsShort reports whether the registry says of an approval that it does not allow every host.
func fallsShort(result v1.RulingResult) bool {
	return result.Outcome == trust.Approved && !result.Hosts.Suffice()
}

func drawRemarks(p *terminal.Printer, remarks []string) {
	for _, remark := range remarks {
		p.Wrapf("  ", "%s", remark)
	}
}

// drawHosts prints the registry's sentence and, unless all is allowed, each decision behind it.
func drawHosts(p *terminal.Printer, hosts v1.HostDecisions) {
	if hosts.Suffice() {
		p.Wrapf("  ", "%s", hosts.Message)
		return
	}
	p.Wrap("  ", "    ", terminal.Span{Text: hosts.Message, Style: terminal.Alarm})
	for _, decision := range hosts.Decisions {
		codes := make([]string, len(decision.Reasons))
		for i, reason := range decision.Reasons {
			codes[i] = reason.Code
		}
		p.Wrapf("    ", "%-6s  %s (%s)", decision.Verdict, decision.Locator, strings.Join(codes, ", "))
	}
	for _, shape := range hosts.StillWanted {
		p.Linef("    wanted  carded approve -- %s", shape) // never broken, since people copy it
	}
}

func joinTerms(terms trust.Terms) string { return strings.Join(terms.Describe(), "; ") }
