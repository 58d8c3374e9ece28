package present

import (
	"fmt"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// Report prints the servers that a crawl found, and its problems.
func Report(p *terminal.Printer, report v1.CrawlReport) {
	for i, server := range report.Servers {
		if i > 0 {
			p.Linef("")
		}
		Server(p, server)
	}
	if len(report.Servers) == 0 {
		p.Linef("No MCP server was found.")
	} else if report.Failed {
		p.Linef("")
		p.Linef("The crawl failed, so some or all of that is from an earlier one.")
	}
	printProblems(p, report.Problems)
}

func printProblems(p *terminal.Printer, problems []card.Problem) {
	if len(problems) > 0 {
		p.Heading("Problems")
	}
	for _, problem := range problems {
		p.Wrapf("  ", "%s: %s", problem.Code, problem.Message)
		if problem.URL != "" {
			p.Linef("    at %s", problem.URL)
		}
	}
}

// Server prints a server under its name, and in brief what changed since its approval.
func Server(p *terminal.Printer, s v1.Server) {
	p.Wrapf("", "%s", Title(s))
	Details(p, s)
	if len(s.Changes) > 0 {
		p.Heading("Changes since the approval")
		Changes(p, s.Changes)
		moreChanges(p, s.MoreChanges)
	}
}

// Title is a server's name and version, both of which its publisher chose.
func Title(s v1.Server) string { return strings.Join(strings.Fields(s.Name+" "+s.Version), " ") }

// Details prints a labelled row for each thing that is known of a server.
func Details(p *terminal.Printer, s v1.Server) {
	filledRow(p, "About", strings.Join(strings.Fields(s.Description), " "))
	Row(p, "ID", s.ID)
	Row(p, "Origin", s.Origin)
	filledRow(p, "Status", s.Notice())
	Row(p, "Endpoints", describeEndpoints(s)...)
	Row(p, "Packages", s.Packages...)
	Row(p, "Commands", s.Commands...)
	Row(p, "Index", s.Watch.Describe()...)
	Row(p, "Sign-in", strings.Join(s.Auth, " or "))
	if s.SignedIn != "" {
		Row(p, "", "crawled with this organisation's credential")
	}
	filledRow(p, "Scopes", strings.Join(s.Scopes, ", "))
	tools(p, s)
	if s.IsUnread() {
		Row(p, "Signature", "not known, since the release could not be read")
	} else {
		Row(p, "Signature", describeSignature(s.Signature))
	}
	release(p, s)
	p.Linef("%s%s", labelled("Digest"), s.Digest) // never broken, since people copy it
	Row(p, "Decision", string(s.Decision))
	for _, reason := range s.Reasons {
		Row(p, "", reason.Message)
	}
	if a := s.Approval; a != nil {
		Row(p, "Approval", fmt.Sprintf("of %s, by %s at %s", a.Digest.Short(), a.By, terminal.Timestamp(a.At)), a.Note)
		Row(p, "Exported as", s.ExportName)
		Row(p, "Terms", a.Describe()...)
	}
	Row(p, "Releases", describeReleases(s.Releases)...)
	Row(p, "Advisory", describeAdvisories(s)...)
	Row(p, "Upgrade", s.Upgrade.Describe())
}

func describeReleases(releases []v1.Release) (lines []string) {
	for _, r := range releases {
		state := string(r.State)
		if r.State == v1.ReleaseRetiring {
			state = "retires"
		}
		if r.State == v1.ReleaseRetiring || r.State == v1.ReleaseRetired {
			state += " at " + terminal.Timestamp(r.RetiresAt)
		}
		lines = append(lines, r.Package+": "+strings.Join(append([]string{state}, r.Terms.DescribeLimits()...), "; "))
	}
	return lines
}

// describeAdvisories gives each advisory once, with the releases that have it.
func describeAdvisories(s v1.Server) (lines []string) {
	all := s.OtherAdvisories()
	versions := map[string][]string{}
	for _, r := range s.Releases {
		for _, a := range r.Advisories {
			if versions[a.ID] == nil {
				all = append(all, a)
			}
			versions[a.ID] = append(versions[a.ID], r.Version)
		}
	}
	for _, a := range all {
		line := a.String()
		if in := versions[a.ID]; in != nil {
			line = "in " + strings.Join(in, ", ") + ": " + line
		}
		lines = append(lines, line)
	}
	return lines
}

// Row prints the lines that are not empty, with a label before the first.
func Row(p *terminal.Printer, label string, lines ...string) {
	for _, line := range lines {
		if line != "" {
			p.Wrap(labelled(label), labelled(""), terminal.Span{Text: line})
			label = ""
		}
	}
}

func filledRow(p *terminal.Printer, label, text string) {
	if text != "" {
		p.Fill(labelled(label), labelled(""), text)
	}
}

func labelled(label string) string { return fmt.Sprintf("  %-9s  ", label) }

func describeEndpoints(s v1.Server) (lines []string) {
	for _, endpoint := range s.Endpoints {
		note := endpoint.Transport
		if !slices.Contains(s.Confirmed, endpoint.Pattern().String()) {
			note += ", not confirmed as this origin's"
		}
		lines = append(lines, fmt.Sprintf("%s (%s)", endpoint.URL, note))
	}
	return lines
}

func tools(p *terminal.Printer, s v1.Server) {
	label := "Tools"
	if len(s.Tools) > 0 {
		filledRow(p, label, ToolNames(s.Tools))
		label = ""
	}
	switch {
	case len(s.ReportedTools) > 0:
		filledRow(p, label, "reported by hosts, and approved: "+ToolNames(s.ReportedTools))
	case !s.ToolsKnown:
		Row(p, label, "unknown: no source shows the whole list")
	case len(s.Tools) == 0:
		Row(p, label, "none")
	}
}

// ToolNames joins the names of tools with commas.
func ToolNames(tools []card.ToolSummary) string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	return strings.Join(names, ", ")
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
