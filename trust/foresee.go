package trust

import (
	"iter"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// Trial answers questions as a catalog would if one server took the place of that with
// its id. The server may carry an approval that has not been given yet.
type Trial struct {
	catalog *Catalog
	server  Server
	alone   Catalog
}

// Trial returns a trial of a server, which is valid for as long as c is not written to.
func (c *Catalog) Trial(s *Server) *Trial {
	t := &Trial{catalog: c, server: *s}
	t.alone.add(&t.server, 0) // what the policy says of a trial is not worth keeping
	return t
}

// Decide is the decision on a question, as it is when the policy is enforced.
func (t *Trial) Decide(org string, q Question, now time.Time) Decision {
	others := slices.DeleteFunc(t.catalog.matches(nil, org, q), func(m match) bool { return m.server.ID == t.server.ID })
	decision, _ := t.catalog.decideAmong(t.alone.matches(others, org, q), org, q, nil, now)
	return decision
}

// ForHosts yields what a host is told when it asks about each of the server's locators.
// Unlike [Catalog.DecideLocators] it counts the other listings of the same address, and
// monitor mode.
func (t *Trial) ForHosts(org string, now time.Time) iter.Seq2[Locator, Decision] {
	return func(yield func(Locator, Decision) bool) {
		for locator, decision := range t.catalog.DecideLocators(org, &t.server, now) {
			for i, q := range t.server.questionsAbout(org, locator, decision) {
				if answer := t.Decide(org, q, now); i == 0 || answer.strictness() > decision.strictness() {
					decision = answer
				}
			}
			if !yield(locator, t.catalog.Soften(org, decision)) {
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
		return s.questionsToStart(org, locator)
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

// questionsToStart asks for a command as the approval's patterns have it, since those may
// take the place of the arguments that were shown, and for all else as it is listed.
func (s *Server) questionsToStart(org string, locator Locator) (all []Question) {
	asked := []Locator{locator}
	if a := s.approvedLaunch(org, locator.Package+locator.Command); a != nil && a.rule != nil {
		if !a.isPackage() {
			asked = nil
		}
		for _, sample := range a.rule.Samples() {
			asked = append(asked, Locator{Command: sample.String()})
		}
	}
	for _, locator := range asked {
		if q, err := locator.Question(); err == nil {
			all = append(all, q)
		}
	}
	return all
}

// DecideEarlier is [Catalog.DecideLocators] for the launches of a server's earlier approved releases.
func (c *Catalog) DecideEarlier(org string, s *Server, now time.Time) iter.Seq2[Locator, Decision] {
	return func(yield func(Locator, Decision) bool) {
		baseline := s.Baseline(org)
		if baseline == nil || len(baseline.Coverage.Earlier) == 0 {
			return
		}
		for _, a := range approvedLaunches(s, baseline) {
			locator := Locator{Command: a.Key}
			if a.isPackage() {
				locator = Locator{Package: a.Key}
			}
			if a.server.earlier && !yield(locator, c.decideApproved(org, a, now)) {
				return
			}
		}
	}
}

func (c *Catalog) decideApproved(org string, a *approvedLaunch, now time.Time) Decision {
	m := a.matchAsListed()
	m.objectIfRetired(now)
	decision := c.judge(org, m, now)
	if r := c.revoked.ofQuestion(org, Question{packages: []launch.Package{a.pkg}}); r != nil {
		return decision.revokedBy(r, org)
	}
	return decision
}

// DecideRelease is the decision on one of a server's approved releases, as it is when
// the policy is enforced.
func (c *Catalog) DecideRelease(org string, s *Server, release launch.Package, now time.Time) (mildest Decision) {
	for _, a := range approvedLaunches(s, s.Baseline(org)) {
		if !sameRelease(release)(a.pkg) {
			continue
		}
		decision := c.decideApproved(org, a, now)
		if mildest.Verdict == "" || decision.strictness() < mildest.strictness() {
			mildest = decision
		}
	}
	return mildest
}
