package trust

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
)

// Locator is a URL, a package or a command by which a server is reached. At most one
// field is set; a server that lists none has the zero one.
type Locator struct {
	// Endpoint is in canonical form, and may be a template.
	Endpoint string `json:"endpoint,omitempty"`
	Package  string `json:"package,omitempty"`
	Command  string `json:"command,omitempty"`
	// Env is no part of where a server is. In a question it names, with spaces between
	// them, the variables and keys that the host's entry sets.
	Env string `json:"-"`
}

func (l Locator) String() string { return l.Endpoint + l.Package + l.Command }

// Question asks about the locator.
func (l Locator) Question() (Question, error) {
	q, err := ParseQuestion(l.Endpoint, l.Package, l.Command)
	if l.Env != "" {
		q = q.WithEnv(strings.Fields(l.Env)...)
	}
	return q, err
}

// Locators returns all that the server lists.
func (s *Server) Locators() []Locator {
	var locators []Locator
	for _, endpoint := range s.Endpoints {
		locators = append(locators, Locator{Endpoint: endpoint.Key()})
	}
	for _, purl := range s.Packages {
		locators = append(locators, Locator{Package: purl})
	}
	for _, command := range s.Commands {
		locators = append(locators, Locator{Command: command})
	}
	if len(locators) == 0 {
		return []Locator{{}}
	}
	return slices.Compact(locators)
}

// Counts reports whether the server's listing of a locator can affect an organisation's
// decisions: it is a confirmed endpoint, or the organisation approved it.
func (s *Server) Counts(org string, locator Locator) bool {
	return slices.Contains(s.Confirmed, locator.Endpoint) || s.match(org, locator).covered
}

// DecideLocators yields the decision on each of a server's locators, as it is when
// the policy is enforced. It judges this listing, whatever others say.
func (c *Catalog) DecideLocators(org string, s *Server, now time.Time) iter.Seq2[Locator, Decision] {
	return func(yield func(Locator, Decision) bool) {
		for _, locator := range s.Locators() {
			q, _ := locator.Question() // a template asks about nothing
			m := s.match(org, locator)
			m.objectIfRetired(now)
			decision := c.judge(org, m, now)
			if r := c.revoked.ofLocator(org, locator, q); r != nil {
				decision = decision.revokedBy(r, org)
			}
			if !yield(locator, decision) {
				return
			}
		}
	}
}

// DecideServer is the mildest of a server's [Catalog.DecideLocators].
func (c *Catalog) DecideServer(org string, s *Server, now time.Time) (mildest Decision) {
	for _, decision := range c.DecideLocators(org, s, now) {
		if mildest.Verdict == "" || decision.strictness() < mildest.strictness() {
			mildest = decision
		}
		if mildest.Verdict == Allow {
			break
		}
	}
	return mildest
}

// match returns the listing as a question about one of its locators would find it.
func (s *Server) match(org string, locator Locator) match {
	m := match{server: s, baseline: s.Baseline(org), endpoint: locator.Endpoint, launch: locator.Package + locator.Command}
	switch {
	case m.baseline == nil:
	case m.launch != "":
		if a := s.approvedLaunch(org, m.launch); a != nil {
			return a.matchAsListed()
		}
	case m.endpoint != "":
		m.covered = contains(m.baseline.Coverage.Endpoints, m.endpoint)
		for _, name := range card.Variables(m.endpoint) {
			if len(m.baseline.Values[name]) == 0 {
				m.objection = Reason{ReasonValueNotApproved, fmt.Sprintf("The approval names no value for %s.", card.Quote(name))}
			}
		}
	default:
		m.covered = true
	}
	return m
}

// approvedLaunch returns one of the launches that the server lists, if the approval in
// force has it as its own.
func (s *Server) approvedLaunch(org, key string) *approvedLaunch {
	baseline := s.Baseline(org)
	if baseline == nil || key == "" {
		return nil
	}
	all := approvedLaunches(s, baseline)
	if i := slices.IndexFunc(all, func(a *approvedLaunch) bool { return a.Key == key && !a.server.earlier }); i >= 0 {
		return all[i]
	}
	return nil
}
