package lint

import (
	"maps"
	"slices"
)

// CheckSchema holds any JSON to the schema, even what no crawl would take for a card.
func CheckSchema(body []byte) Findings {
	c := checker{counts: map[tally]int{}}
	c.checkShape("", "", body, cardShape)
	return c.findings
}

// Codes returns the known codes in order.
func Codes() []string { return slices.Sorted(maps.Keys(rules)) }

// SeverityOf returns the severity of the findings with a code.
func SeverityOf(code string) Severity { return ruleFor(code).severity }
