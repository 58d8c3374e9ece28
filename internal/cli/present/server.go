package present

import (
	"fmt"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/trust"
)

func Report(p *terminal.Printer, report v1.CrawlReport) {
	for i, server := range report.Servers {
		if i > 0 {
			p.Linef("")
		}
		Server(p, server)
	}
	if len(report.Servers) == 0 {
		p.Linef("No MCP server was found.")
	}
	presentProblems(p, report.Problems)
}

func presentProblems(p *terminal.Printer, problems []card.Problem) {
	if len(problems) > 0 {
		p.Heading("Problems")
	}
	for _, problem := range problems {
		p.Linef("  %s: %s", problem.Code, problem.Message)
		if problem.URL != "" {
			p.Linef("    at %s", problem.URL)
		}
	}
}

// LineWidth is where long lists wrap.
const LineWidth = 90

func Server(p *terminal.Printer, s v1.Server) {
	p.Linef("%s", strings.TrimSpace(s.Name+" "+s.Version))
	var rows [][]string
	add := func(label string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				rows, label = append(rows, []string{"  " + label, line}), ""
			}
		}
	}
	add("About", Wrap(strings.Fields(s.Description), " ")...)
	add("ID", s.ID)
	add("Origin", s.Origin)
	var endpoints []string
	for _, endpoint := range s.Endpoints {
		note := endpoint.Transport
		if !slices.Contains(s.Confirmed, endpoint.Pattern().String()) {
			note += ", not confirmed as this origin's"
		}
		endpoints = append(endpoints, fmt.Sprintf("%s (%s)", endpoint.URL, note))
	}
	add("Endpoints", endpoints...)
	add("Packages", s.Packages...)
	add("Commands", s.Commands...)
	add("Sign-in", strings.Join(s.Auth, " or "))
	add("Scopes", Wrap(s.Scopes, ", ")...)
	add("Tools", toolLines(s.Summary)...)
	add("Signature", describeSignature(s.Signature))
	add("Digest", s.Digest.String())
	add("Decision", string(s.Decision))
	for _, reason := range s.Reasons {
		add("", reason.Message)
	}
	if a := s.Approval; a != nil {
		add("Approval", fmt.Sprintf("of %s, by %s at %s", a.Digest.Short(), a.By, terminal.Timestamp(a.At)), a.Note)
		add("Terms", describeTerms(a.Terms)...)
	}
	p.Table(rows)
	if len(s.Changes) > 0 {
		p.Heading("Changes since the approval")
		Changes(p, s.Changes)
	}
}

func ToolNames(tools []card.ToolSummary) []string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	return names
}

func toolLines(s card.Summary) []string {
	switch lines := Wrap(ToolNames(s.Tools), ", "); {
	case !s.ToolsKnown:
		return append(lines, "unknown: no source shows the whole list")
	case len(lines) == 0:
		return []string{"none"}
	default:
		return lines
	}
}

func Wrap(items []string, separator string) []string {
	var lines []string
	for _, item := range items {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(separator)+len(item) <= LineWidth {
			lines[last] += separator + item
		} else {
			lines = append(lines, item)
		}
	}
	return lines
}

func describeSignature(s card.Signature) string {
	switch s.Status {
	case card.Valid:
		return fmt.Sprintf("valid, by %s at %s", s.Signer, terminal.Timestamp(s.SignedAt))
	case card.Unsigned:
		return string(s.Status)
	}
	return fmt.Sprintf("%s: %s", s.Status, s.Problem)
}

func Changes(p *terminal.Printer, changes card.Changes) {
	rows := make([][]string, len(changes))
	for i, change := range changes {
		rows[i] = []string{"  " + string(change.Effect), string(change.Rule), change.Message}
	}
	p.Table(rows)
}

func Reasons(p *terminal.Printer, indent string, reasons []trust.Reason) {
	for _, reason := range reasons {
		p.Linef("%s%s: %s", indent, reason.Code, reason.Message)
	}
}

func Decision(p *terminal.Printer, d trust.Decision) {
	if d.WouldBe != "" {
		p.Linef("%s (would be %s)", d.Verdict, d.WouldBe)
	} else {
		p.Linef("%s", d.Verdict)
	}
	Reasons(p, "  ", d.Reasons)
	if d.Changes.Expands() {
		p.Linef("")
		Changes(p, d.Changes)
	}
}
