package trust

import (
	"fmt"
	"slices"

	"github.com/carded-mcp/carded/card"
)

// match is a listing that a question leads to.
type match struct {
	server  *Server
	consent *Consent // nil if the organisation never approved the server
	// Either endpoint or launch, a package or command, is the listed key that matched.
	endpoint, launch string
	// near means that the scheme or the query differs, which only revocations ignore.
	near bool
	// granted means that the approved version had this very listing.
	granted bool
	// objection is why the approval does not stretch to the question, if it does not.
	objection Reason
	// report is what a host saw, if the question came with that.
	report *report
}

// rank says how well a listing speaks for an address. An approved listing
// outranks all others, so that no later one can displace it.
func (m match) rank() int {
	rank := 0
	for _, better := range [...]bool{!m.near, m.granted, m.granted && m.objection.Code == "", !m.server.Delisted, m.consent != nil} {
		if rank *= 2; better {
			rank++
		}
	}
	return rank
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
	switch {
	case q.isRemote():
		for listed := range c.endpoints.at(q.address) {
			if m, ok := matchEndpoint(org, listed.value, listed.pattern, q.address); ok {
				all = append(all, m)
			}
		}
	case q.command != "":
		for _, s := range c.commands[q.command] {
			if consent := s.Consent(org); consent != nil && contains(consent.Grant.Commands, q.command) {
				all = append(all, matchLocal(s, consent, q.command, q.unpinned))
			}
		}
	case len(q.packages) == 1:
		for _, s := range c.packages[q.packages[0].ID] {
			if consent := s.Consent(org); consent != nil {
				all = appendPackageMatches(all, s, consent, q.packages[0])
			}
		}
	}
	return all
}

// matchEndpoint reports false for a listing that does not count in the organisation.
func matchEndpoint(org string, s *Server, pattern *card.Pattern, address card.Address) (match, bool) {
	m := match{server: s, consent: s.Consent(org), endpoint: pattern.String()}
	m.granted = m.consent != nil && contains(m.consent.Grant.Endpoints, m.endpoint)
	if !s.VisibleTo(org) || !m.granted && !slices.Contains(s.Confirmed, m.endpoint) {
		return m, false
	}
	bindings, exact := pattern.Match(address)
	m.near = !exact
	for _, binding := range bindings {
		if m.granted && !m.consent.permits(binding) {
			// The value may be a credential, so only its name is repeated.
			m.objection = Reason{ReasonValueNotApproved, fmt.Sprintf("The approval does not allow this value for %s.", card.Quote(binding.Name))}
		}
	}
	return m, true
}

func matchLocal(s *Server, consent *Consent, launch string, unpinned bool) match {
	m := match{server: s, consent: consent, launch: launch, granted: true}
	switch {
	case !contains(s.Packages, launch) && !contains(s.Commands, launch):
		m.objection = Reason{ReasonDelisted, "The server no longer lists this way of running it."}
	case unpinned && !consent.AllowUnpinned:
		m.objection = Reason{ReasonUnpinned, "The package is not pinned to one version, and the approval does not accept that."}
	}
	return m
}

func appendPackageMatches(all []match, s *Server, consent *Consent, asked card.Package) []match {
	for _, purl := range consent.Grant.Packages {
		approved, err := card.ParsePackage(purl)
		if err != nil || approved.ID != asked.ID {
			continue
		}
		pinned := approved.Pinned() && asked.Pinned()
		m := matchLocal(s, consent, purl, !pinned)
		if pinned && !approved.SameVersion(asked) {
			m.objection = Reason{ReasonNotApproved, fmt.Sprintf("The approved version of the package is %s.", card.Quote(approved.Version))}
		}
		all = append(all, m)
	}
	return all
}
