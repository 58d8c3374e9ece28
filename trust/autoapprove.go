package trust

import (
	"cmp"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
)

// Candidate is a version that a policy might approve by itself.
type Candidate struct {
	Server *Server
	// Facts are those of the server's current version.
	Facts card.Facts
	// Consent is the organisation's latest approval, or nil. Approved are the
	// facts of the version that it names, and Reported the reported ones in it.
	Consent            *Consent
	Approved, Reported card.Facts
}

// TrustsSigner reports whether all of a server's signatures are by one signer,
// whose word the policy takes for an admin's.
func (p *Policy) TrustsSigner(s *Server) bool {
	return len(s.Signatures) > 0 && !slices.ContainsFunc(s.Signatures, func(signature card.Signature) bool {
		return !matchesAny(p.AutoApprove, signature) || signature.Identity() != s.Signatures[0].Identity()
	})
}

// MayAutoApprove reports whether an organisation's policy has something to approve
// in a server, and nothing that a person must see. It needs no facts, so it is
// the cheap test before [Candidate.AutoApproval].
func (c *Catalog) MayAutoApprove(org string, s *Server, consent *Consent, now time.Time) bool {
	policy := c.Policy(org)
	if !policy.TrustsSigner(s) || !s.VisibleTo(org) || s.Delisted || s.TurnedDown(org) {
		return false
	}
	if consent == nil {
		// A card that was copied to another site has no address of its own there.
		if !s.SignsOwnAddress() {
			return false
		}
	} else if changes := policy.Changes(consent, s); !changes.Expands() || consent.Expired(now) || slices.ContainsFunc(changes, needsAPerson) {
		return false
	}
	return !c.Standing(org, s, now).Has(ReasonRevoked)
}

// needsAPerson reports whether no signature can vouch for a change: it is about
// the signer, or about what we can see.
func needsAPerson(change card.Change) bool {
	return change.Effect == card.Expands &&
		(change.Kind == card.KindSigner || change.Kind == card.KindToolList || change.Rule == card.RuleSignatureDropped)
}

// AutoApproval returns the terms and the grant of an automatic approval, if the
// candidate's signer signed everything in it that is new. It keeps the terms and
// the reported facts of the approval before.
func (c Candidate) AutoApproval() (Terms, Grant, bool) {
	var previous Consent
	if c.Consent != nil {
		previous = *c.Consent
	}
	signed := slices.DeleteFunc(slices.Clone(c.Facts), func(f card.Fact) bool { return !f.Sources.Has(card.Signed) })
	if card.Diff(card.Server{Facts: card.Union(c.Approved, signed)}, card.Server{Facts: c.Facts}).Expands() {
		return Terms{}, Grant{}, false
	}

	grant := NewGrant(card.Server{Name: cmp.Or(previous.Grant.Name, c.Server.Name), Version: c.Server.Version, Facts: c.Facts, Signatures: c.Server.Signatures}, c.Reported, previous.Terms)
	// A listing that nothing confirms counts only once an admin has approved it.
	for _, endpoint := range grant.Endpoints {
		if !slices.Contains(c.Server.Confirmed, endpoint) && !contains(previous.Grant.Endpoints, endpoint) {
			return Terms{}, Grant{}, false
		}
	}
	if len(previous.Grant.Packages)+len(previous.Grant.Commands) == 0 {
		grant.Packages, grant.Commands = nil, nil
	}
	return previous.Terms, grant, true
}
