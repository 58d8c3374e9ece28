package trust

import (
	"time"

	"github.com/carded-mcp/carded/card"
)

// Use is what may be stored of a server that a host ran or has in its configuration.
type Use struct {
	// Locator is from [Question.Wanted].
	Locator
	// ServerID and Digest are those of the host's decision, if that named a server.
	ServerID string           `json:"server_id,omitempty"`
	Digest   card.Fingerprint `json:"digest,omitzero"`
}

// UseOf returns the use of a server that was decided on.
func UseOf(locator Locator, d Decision) Use {
	return Use{locator, d.ServerID, d.Digest}.Concealed()
}

// Concealed returns the use without whatever could be a credential, whoever wrote it.
func (u Use) Concealed() Use {
	question, _ := u.Askable().Question() // the zero question wants nothing
	u.Locator = question.Wanted()
	return u
}

// question asks about the use. A program's name says too little to ask about.
func (u Use) question() (Question, bool) {
	q, err := u.Askable().Question()
	return q, err == nil && u.Command == ""
}

// ServerOf returns the server behind a use, if the organisation may see one.
func (c *Catalog) ServerOf(org string, u Use, now time.Time) *Server {
	if s := c.Server(u.ServerID); s != nil && s.VisibleTo(org) {
		return s
	}
	if q, ok := u.question(); ok {
		return c.Server(c.Decide(org, q, now).ServerID)
	}
	return nil
}

// Reaches reports whether the revocation, by itself, denies what a host used.
func (sup *Supposition) Reaches(c *Catalog, org string, u Use, now time.Time) bool {
	r := sup.revocation
	switch {
	case !r.HoldsFor(org):
		return false
	case !r.Digest.IsZero() && u.Digest == r.Digest:
		return true
	case !r.Digest.IsZero() && !u.Digest.IsZero() && u.Package == "":
		return false // it was another version, whatever is at that address now
	case u.HasHiddenPart() && (Locator{Endpoint: r.Endpoint}).Concealed() == u.Locator:
		return true
	}
	alone := *c
	alone.revoked = sup.alone
	if q, ok := u.question(); ok && alone.Decide(org, q, now).Has(ReasonRevoked) {
		return true
	}
	s := c.ServerOf(org, u, now)
	if s == nil {
		return false
	}
	if (r.ServerID == s.ID || r.coversOrigin(s.Origin)) && r.reaches(org, s) {
		return true
	}
	// The server's own listing has the arguments and keys that the use lacks.
	for locator, decision := range alone.DecideLocators(org, s, now) {
		if decision.Has(ReasonRevoked) && UseOf(locator, decision).Locator == u.Locator {
			return true
		}
	}
	return false
}
