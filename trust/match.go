package trust

import (
	"fmt"
	"slices"

	"github.com/carded-mcp/carded/card"
)

// match is a listing that a question leads to.
type match struct {
	server   *Server
	baseline *Baseline // nil if the organisation never approved the server
	// Either endpoint or launch, a package or command, is the listed key that matched.
	endpoint, launch string
	// near means that the scheme or the query differs, which only revocations ignore.
	near bool
	// covered means that the approved version had this very listing.
	covered bool
	// anyRelease means that the approval lets the question choose the release. With
	// otherRelease, the question names one that the approval does not hold.
	anyRelease, otherRelease bool
	// objection is why the approval does not stretch to the question, if it does not.
	objection Reason
	// approved is set for a package or command that the approval holds.
	approved *approvedLaunch
	// report is what a host saw, if the question came with that.
	report *report
}

// rank says how well a listing speaks for an address. An approved listing
// outranks all others, so that no later one can displace it.
func (m match) rank() int {
	rank := 0
	for _, better := range [...]bool{!m.near, m.covered, m.covered && m.objection.Code == "", !m.server.Delisted, m.baseline != nil} {
		rank *= 2
		if better {
			rank++
		}
	}
	return rank
}

// isSignedIn reports whether the listing shows its endpoint as seen with a credential.
func (m match) isSignedIn() bool { return m.endpoint != "" && m.endpoint == m.server.SignedIn }

// precedes chooses between two listings that are otherwise equal.
func (m match) precedes(other match) bool {
	if m.isSignedIn() != other.isSignedIn() {
		return m.isSignedIn()
	}
	return m.server.Position < other.server.Position
}

// signedBy reports whether a signature of the server is over the listing. Of a
// package or command we know that it was signed, but not by which of several.
func (m match) signedBy(signature card.Signature) bool {
	if m.endpoint != "" {
		return slices.Contains(signature.Endpoints, m.endpoint)
	}
	return m.launch == "" || slices.Contains(m.server.SignedLaunches, m.launch)
}

// vouching returns the signature that is certain to be over the listing.
func (m match) vouching() card.Signature {
	s := m.server
	if s.Signature.Status != card.Valid {
		return s.Signature
	}
	another := func(other card.Signature) bool {
		return other.Status == card.Valid && other.Identity() != s.Signature.Identity()
	}
	for _, signature := range s.Signatures {
		if signature.Status == card.Valid && m.signedBy(signature) && (m.endpoint != "" || !slices.ContainsFunc(s.Signatures, another)) {
			return signature
		}
	}
	return card.Signature{Status: card.Unsigned}
}

// matches appends the listings that a question leads to in an organisation.
func (c *Catalog) matches(all []match, org string, q Question) []match {
	if q.isRemote() {
		for listed := range c.endpoints.at(q.address) {
			if m, ok := matchEndpoint(org, listed.value, listed.pattern, q.address); ok {
				all = append(all, m)
			}
		}
	}
	switch {
	case q.launch != nil: // a bridge too may have been approved as a command
		for _, a := range c.launches[launchKey{org, sourceOf(q.launch)}] {
			if m, ok := a.matchCommand(q.launch); ok {
				all = append(all, m)
			}
		}
	case len(q.packages) == 1:
		for _, a := range c.launches[launchKey{org, q.packages[0].ID}] {
			if a.isPackage() {
				all = append(all, a.matchPackage(q.packages[0]))
			}
		}
	}
	for i := range all {
		all[i].objectToEnv(q.env)
	}
	return all
}

// matchEndpoint reports false for a listing that does not count in the organisation.
func matchEndpoint(org string, s *Server, pattern *card.Pattern, address card.Address) (match, bool) {
	m := match{server: s, baseline: s.Baseline(org), endpoint: pattern.String()}
	m.covered = m.baseline != nil && contains(m.baseline.Coverage.Endpoints, m.endpoint)
	if !s.VisibleTo(org) || !m.covered && !slices.Contains(s.Confirmed, m.endpoint) {
		return m, false
	}
	bindings, exact := pattern.Match(address)
	m.near = !exact
	for _, binding := range bindings {
		if m.covered && !m.baseline.permits(binding) {
			// The value may be a credential, so only its name is repeated.
			m.objection = Reason{ReasonValueNotApproved, fmt.Sprintf("The approval does not allow this value for %s.", card.Quote(binding.Name))}
		}
	}
	return m, true
}
