package trust

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
)

// Way is one way of reaching a server. At most one field is set; a server that
// lists no way has the zero one.
type Way struct {
	// Endpoint is in canonical form, and may be a template.
	Endpoint string `json:"endpoint,omitempty"`
	Package  string `json:"package,omitempty"`
	Command  string `json:"command,omitempty"`
}

func (w Way) String() string { return w.Endpoint + w.Package + w.Command }

// Question asks about the way.
func (w Way) Question() (Question, error) { return ParseQuestion(w.Endpoint, w.Package, w.Command) }

// Ways returns every way of reaching the server.
func (s *Server) Ways() []Way {
	var ways []Way
	for _, endpoint := range s.Endpoints {
		ways = append(ways, Way{Endpoint: endpoint.Key()})
	}
	for _, purl := range s.Packages {
		ways = append(ways, Way{Package: purl})
	}
	for _, command := range s.Commands {
		ways = append(ways, Way{Command: command})
	}
	if len(ways) == 0 {
		return []Way{{}}
	}
	return slices.Compact(ways)
}

// Counts reports whether the server's listing of a way can affect an organisation's
// decisions: it is a confirmed endpoint, or the organisation approved it.
func (s *Server) Counts(org string, way Way) bool {
	return slices.Contains(s.Confirmed, way.Endpoint) || s.match(org, way, Question{}).granted
}

// Standings yields the decision on each way of reaching a server, as it is when
// the policy is enforced. It judges this listing, whatever others say.
func (c *Catalog) Standings(org string, s *Server, now time.Time) iter.Seq2[Way, Decision] {
	return func(yield func(Way, Decision) bool) {
		for _, way := range s.Ways() {
			q, _ := way.Question() // a template asks about nothing
			decision := c.judge(org, s.match(org, way, q), now)
			if r := c.revoked.ofWay(org, way, q); r != nil {
				decision = decision.revokedBy(r)
			}
			if !yield(way, decision) {
				return
			}
		}
	}
}

// Standing is the mildest of a server's [Catalog.Standings].
func (c *Catalog) Standing(org string, s *Server, now time.Time) (mildest Decision) {
	for _, decision := range c.Standings(org, s, now) {
		if mildest.Verdict == "" || decision.strictness() < mildest.strictness() {
			mildest = decision
		}
		if mildest.Verdict == Allow {
			break
		}
	}
	return mildest
}

// match returns the listing as a question about one of its ways would find it.
func (s *Server) match(org string, way Way, q Question) match {
	m := match{server: s, consent: s.Consent(org), endpoint: way.Endpoint, launch: way.Package + way.Command}
	switch {
	case m.consent == nil:
	case m.launch != "" && (contains(m.consent.Grant.Packages, m.launch) || contains(m.consent.Grant.Commands, m.launch)):
		m = matchLocal(s, m.consent, m.launch, q.unpinned)
	case m.endpoint != "":
		m.granted = contains(m.consent.Grant.Endpoints, m.endpoint)
		for _, name := range card.Variables(m.endpoint) {
			if len(m.consent.Values[name]) == 0 {
				m.objection = Reason{ReasonValueNotApproved, fmt.Sprintf("The approval names no value for %s.", card.Quote(name))}
			}
		}
	default:
		m.granted = m.launch == ""
	}
	return m
}
