package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry"
	"github.com/carded-mcp/carded/trust"
)

func (p *printer) report(report registry.Report) {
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
		p.linef("")
		p.linef("Problems")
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

func (p *printer) server(s registry.Server) {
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
	p.table(rows)
	if len(s.Changes) > 0 {
		p.linef("")
		p.linef("Changes since the approval")
		p.changes(s.Changes)
	}
}

func toolLines(s card.Summary) []string {
	names := make([]string, len(s.Tools))
	for i, tool := range s.Tools {
		names[i] = tool.Name
	}
	switch lines := wrap(names, ", "); {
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

func (p *printer) decision(d trust.Decision) {
	p.linef("%s", d.Verdict)
	for _, reason := range d.Reasons {
		p.linef("  %s: %s", reason.Code, reason.Message)
	}
	if d.Changes.Expands() {
		p.linef("")
		p.changes(d.Changes)
	}
}
