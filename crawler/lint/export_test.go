package lint

// CheckSchema holds any JSON to the schema, even what no crawl would take for a card.
func CheckSchema(body []byte) Findings {
	c := checker{counts: map[tally]int{}}
	c.checkShape("", "", body, cardShape)
	return c.findings
}
