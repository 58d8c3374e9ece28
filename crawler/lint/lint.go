// Package lint tells a publisher what is wrong with their discovery documents,
// and how to mend it. It judges what a crawl found, and neither fetches nor
// prints anything itself. No finding repeats what looks like a secret.
package lint

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
)

// Subject is a crawl to judge.
type Subject struct {
	Report crawler.Report
	// Site is where the documents are served. It is zero for files that name none,
	// and what depends on it is then left unchecked.
	Site card.Address
	// Headers holds the response headers by the URL asked for. Files have none.
	Headers map[string]http.Header
	// Locate, if set, renames a document's URL in findings, say to a file's path.
	Locate func(url string) string
}

// Severity says how much a finding matters.
type Severity string

const (
	// Error breaks a rule of a format, misleads a host or exposes a secret.
	Error Severity = "error"
	// Warning is worth mending, but hosts can use the server as it is.
	Warning Severity = "warning"
)

// Finding is one thing that is wrong.
type Finding struct {
	// Code is stable, and always has the same severity.
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	// Place is a document or an endpoint, and Pointer an RFC 6901 path inside it.
	Place   string `json:"place"`
	Pointer string `json:"pointer,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

// Findings are ordered by severity, code and place.
type Findings []Finding

// Count returns how many findings have a severity.
func (all Findings) Count(severity Severity) (n int) {
	for _, finding := range all {
		if finding.Severity == severity {
			n++
		}
	}
	return n
}

// maxPerDocument keeps one mistake, made in each of a thousand places, readable.
const maxPerDocument = 20

// Check returns all that is wrong with a subject. It never returns nil.
func Check(subject Subject) Findings {
	c := &checker{Subject: subject, findings: Findings{}, counts: map[tally]int{}}
	c.documents = documentsOf(subject)
	for _, doc := range c.documents {
		c.checkSecrets(doc)
		c.checkFormat(doc)
		c.checkHTTPS(doc)
		c.checkServing(doc)
		c.checkRelativeEndpoints(doc)
	}
	for _, server := range subject.Report.Servers {
		c.checkServer(server)
	}
	c.checkProblems()

	for i, f := range c.findings {
		c.findings[i].Place, c.findings[i].Pointer, c.findings[i].Message = c.redact(f.Place), c.redact(f.Pointer), c.redact(f.Message)
	}
	slices.SortFunc(c.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Code, b.Code),
			cmp.Compare(a.Place, b.Place), cmp.Compare(a.Pointer, b.Pointer), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(c.findings)
}

type checker struct {
	Subject
	documents []document
	findings  Findings
	counts    map[tally]int
	// secrets are those found so far. Other findings may quote them unawares.
	secrets []string
}

// tally names the findings that count against one maxPerDocument.
type tally struct{ code, url string }

func (c *checker) report(code, url, pointer, format string, args ...any) {
	c.counts[tally{code, url}]++
	if c.counts[tally{code, url}] > maxPerDocument {
		return
	}
	if c.Locate != nil {
		url = c.Locate(url)
	}
	rule := ruleFor(code)
	c.findings = append(c.findings, Finding{
		Code: code, Severity: rule.severity, Place: url, Pointer: pointer, Message: fmt.Sprintf(format, args...), Fix: rule.fix,
	})
}
