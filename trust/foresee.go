package trust

import (
	"iter"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
)

// DecideForHosts yields what a host is told when it asks about each of a server's
// locators. Unlike [Catalog.DecideLocators] it counts the other listings of the same
// address, and monitor mode. The server takes the place of the one with its id, so
// it may carry an approval that has not been given yet.
func (c *Catalog) DecideForHosts(org string, s *Server, now time.Time) iter.Seq2[Locator, Decision] {
	return func(yield func(Locator, Decision) bool) {
		var alone Catalog
		trial := *s
		alone.PutServer(&trial)
		trial.revision = 0 // what the policy says of a trial is not worth keeping
		for locator, decision := range c.DecideLocators(org, &trial, now) {
			for i, q := range trial.questionsAbout(org, locator, decision) {
				others := slices.DeleteFunc(c.matches(nil, org, q), func(m match) bool { return m.server.ID == s.ID })
				answer, _ := c.decideAmong(alone.matches(others, org, q), org, q, nil, now)
				if i == 0 || answer.strictness() > decision.strictness() {
					decision = answer
				}
			}
			if !yield(locator, c.Policy(org).soften(decision)) {
				return
			}
		}
	}
}

// sampleValues stand in for [AnyValue]. One fits a name, and the other a port.
var sampleValues = []string{"sample", "8443"}

// questionsAbout returns what hosts would ask about a locator. For a template that is
// a question for each approved value, and none while its own decision refuses it.
func (s *Server) questionsAbout(org string, locator Locator, own Decision) (all []Question) {
	if len(card.Variables(locator.Endpoint)) == 0 {
		if q, err := locator.Question(); err == nil {
			return []Question{q}
		}
		return nil
	}
	if own.Verdict != Allow {
		return nil
	}
	filled := Terms{Values: map[string][]string{}}
	for name, values := range s.Baseline(org).Values {
		// Where "any" would choose the domain it allows nothing, and only the named values count.
		filled.Values[name] = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == AnyValue })
		if len(filled.Values[name]) == 0 {
			filled.Values[name] = sampleValues
		}
	}
	for _, url := range filled.expand(locator.Endpoint) {
		if q, err := (Locator{Endpoint: url}).Question(); err == nil {
			all = append(all, q)
		}
	}
	return all
}
