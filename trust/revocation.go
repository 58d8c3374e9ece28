package trust

import (
	"fmt"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
)

// Revocation forbids a target until it is lifted.
type Revocation struct {
	ID string `json:"id"`
	// Org is the only organisation that it holds for, or empty for all.
	Org string `json:"org,omitempty"`
	// Publisher is the origin whose publisher made the revocation. It then holds only
	// for that publisher's listings, and for addresses on its site.
	Publisher string `json:"publisher,omitempty"`
	// Cause is set if the registry made the revocation by itself, and lifts it when that ends.
	Cause string `json:"cause,omitempty"`
	Target
	// Reason is shown to whoever may know of the target.
	Reason    string    `json:"reason"`
	RevokedAt time.Time `json:"revoked_at"`
	// LiftedAt is set once the revocation no longer holds.
	LiftedAt time.Time `json:"lifted_at,omitzero"`

	// Addresses are all that were ever confirmed for a revoked server or origin, or
	// listed on a revoked site.
	Addresses []string `json:"addresses,omitempty"`
	// Launches are the packages and commands of a revoked server or origin. They are
	// denied under any name.
	Launches []RevokedLaunch `json:"launches,omitempty"`
	// Versions gives, for each server that had a revoked digest, the number of
	// the last version with it. Only approving a later one ends the denial.
	Versions map[string]int `json:"versions,omitzero"`

	// Private says whether only private servers had the target when it was revoked.
	// Where nobody recorded that, [Revocation.Reach] goes by who has it now.
	Private *bool `json:"-"`
	// Neighbours may know of a private target that nobody listed. See [Target.SecretKeepers].
	Neighbours []string `json:"-"`
	// Borrowed are fixed when it is made. [Revocation.ShownTo] adds an organisation's own to Addresses.
	Borrowed []BorrowedAddress `json:"-"`
	// Carried are the histories that it reached before a restore. [Revocation.Reach] adds them in.
	Carried []History `json:"-"`
	// Sequence never falls, and grows when the revocation or its reach changes.
	Sequence int64 `json:"-"`
	// Recorded orders revocations and liftings as they were committed.
	Recorded int64 `json:"-"`

	secrets secrets
}

// RevokedLaunch is a package or a command that a revoked server has listed.
type RevokedLaunch struct {
	Locator
	// Owner is the only organisation that may see the server, and so the only one for
	// which this is denied. It is empty for all.
	Owner string `json:"owner,omitempty"`
}

// HoldsFor reports whether the revocation concerns an organisation.
func (r *Revocation) HoldsFor(org string) bool { return r.Org == "" || r.Org == org }

// Repeats reports whether the same maker, an operator, an organisation, a publisher or one
// cause, revoked the same thing in both.
func (r *Revocation) Repeats(other *Revocation) bool {
	return r.Org == other.Org && r.Publisher == other.Publisher && r.Cause == other.Cause && r.Same(other.Target)
}

// Spelt returns the revocation for a signed list, where its addresses say all that it
// covers of a site.
func (r *Revocation) Spelt() *Revocation {
	templates := r.siteTemplates()
	if templates == nil {
		return r
	}
	spelt := *r
	spelt.Addresses = slices.Concat(r.Addresses, templates)
	return &spelt
}

// reaches reports whether the revocation may touch a listing that it names. A publisher
// who revokes its site names all that are registered there, and otherwise only its own.
func (r *Revocation) reaches(org string, s *Server) bool {
	return r.HoldsFor(org) && (r.Publisher == "" || r.Publisher == s.OriginID || r.site() != "")
}

func (r *Revocation) coversSignature(s card.Signature) bool {
	// Logs record whole seconds, so all of the second that holds Since counts.
	return r.Signer.Matches(s) && !s.SignedAt.Before(r.Since.Truncate(time.Second))
}

// Explanation is the reason that an organisation's decisions give for the revocation.
func (r *Revocation) Explanation(org string) Reason {
	if r.IsSecretFrom(org) {
		return Reason{ReasonRevoked, "The operator has revoked this address."}
	}
	return Reason{ReasonRevoked, because(fmt.Sprintf("The %s is revoked", card.Printable(r.String())), r.Reason)}
}

// because ends a sentence, with a person's reason if there is one.
func because(sentence, reason string) string {
	if reason == "" {
		return sentence + "."
	}
	return sentence + ": " + card.Printable(reason)
}

// Scope says exactly what a revocation covers, where its target leaves that open.
func (r *Revocation) Scope() (sentences []string) {
	address, _ := card.ParseAddress(r.Origin)
	switch site := r.site(); {
	case site != "" && address.IsMachine():
		sentences = append(sentences, fmt.Sprintf("It covers every address on %s and every server registered there, now or later, under any scheme or path. Other ports are not covered.", site))
	case site != "":
		sentences = append(sentences, fmt.Sprintf("It covers every address on %[1]s and www.%[1]s and every server registered there, now or later, under any scheme, port or path. "+
			"Other subdomains are covered only where those servers list them.", site))
	case r.Origin != "":
		sentences = append(sentences, fmt.Sprintf("It covers only what is registered as %s. For the rest of that site, revoke the origin by its URL.", r.Origin))
	}
	if r.Publisher != "" && r.Endpoint == "" {
		sentences = append(sentences, "A package, a command or an address on another site is still allowed where someone else's listing of it is approved.")
	}
	return sentences
}
