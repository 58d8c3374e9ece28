package main

import (
	"fmt"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

func (p *printer) report(report v1.CrawlReport) {
	for i, server := range report.Servers {
		if i > 0 {
			p.linef("")
		}
		p.server(server)
	}
	if len(report.Servers) == 0 {
		p.linef("No MCP server was found.")
	}
	p.problems(report.Problems)
}

func (p *printer) problems(problems []card.Problem) {
	if len(problems) > 0 {
		p.heading("Problems")
	}
	for _, problem := range problems {
		p.linef("  %s: %s", problem.Code, problem.Message)
		if problem.URL != "" {
			p.linef("    at %s", problem.URL)
		}
	}
}

// lineWidth is where long lists wrap.
const lineWidth = 90

func (p *printer) server(s v1.Server) {
	p.linef("%s", strings.TrimSpace(s.Name+" "+s.Version))
	var rows [][]string
	add := func(label string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				rows, label = append(rows, []string{"  " + label, line}), ""
			}
		}
	}
	add("About", wrap(strings.Fields(s.Description), " ")...)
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
	add("Scopes", wrap(s.Scopes, ", ")...)
	add("Tools", toolLines(s.Summary)...)
	add("Signature", describeSignature(s.Signature))
	add("Digest", s.Digest.String())
	add("Decision", string(s.Decision))
	for _, reason := range s.Reasons {
		add("", reason.Message)
	}
	if a := s.Approval; a != nil {
		add("Approval", fmt.Sprintf("of %s, by %s at %s", a.Digest.Short(), a.By, timestamp(a.At)), a.Note)
		add("Terms", describeTerms(a.Terms)...)
	}
	p.table(rows)
	if len(s.Changes) > 0 {
		p.heading("Changes since the approval")
		p.changes(s.Changes)
	}
}

func toolNames(tools []card.ToolSummary) []string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	return names
}

func toolLines(s card.Summary) []string {
	switch lines := wrap(toolNames(s.Tools), ", "); {
	case !s.ToolsKnown:
		return append(lines, "unknown: no source shows the whole list")
	case len(lines) == 0:
		return []string{"none"}
	default:
		return lines
	}
}

func wrap(items []string, separator string) []string {
	var lines []string
	for _, item := range items {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(separator)+len(item) <= lineWidth {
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
		return fmt.Sprintf("valid, by %s at %s", s.Signer, timestamp(s.SignedAt))
	case card.Unsigned:
		return string(s.Status)
	}
	return fmt.Sprintf("%s: %s", s.Status, s.Problem)
}

func (p *printer) changes(changes card.Changes) {
	rows := make([][]string, len(changes))
	for i, change := range changes {
		rows[i] = []string{"  " + string(change.Effect), string(change.Rule), change.Message}
	}
	p.table(rows)
}

func (p *printer) reasons(indent string, reasons []trust.Reason) {
	for _, reason := range reasons {
		p.linef("%s%s: %s", indent, reason.Code, reason.Message)
	}
}

func (p *printer) decision(d trust.Decision) {
	if d.WouldBe != "" {
		p.linef("%s (would be %s)", d.Verdict, d.WouldBe)
	} else {
		p.linef("%s", d.Verdict)
	}
	p.reasons("  ", d.Reasons)
	if d.Changes.Expands() {
		p.linef("")
		p.changes(d.Changes)
	}
}
