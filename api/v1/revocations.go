package v1

import (
	"slices"

	"github.com/carded-mcp/carded/trust"
)

// RevocationRequest names what to revoke, and why: in a reason, a note or both.
type RevocationRequest struct {
	trust.Target
	Reason string `json:"reason,omitempty" example:"It leaks data." doc:"Hosts see it. That of a revocation for all is public, unless the target is private."`
	Note   string `json:"note,omitempty" doc:"For the audit trail. Hosts and other organisations never see it."`
}

// LiftRequest says why a revocation ends: in a reason, a note or both.
type LiftRequest struct {
	Reason string `json:"reason,omitempty" example:"It is mended." doc:"The admins of every organisation that it held for see it."`
	Note   string `json:"note,omitempty" doc:"For the audit trail. Hosts and other organisations never see it."`
}

// RevocationResult is a revocation that was just made or lifted, with what follows from that.
type RevocationResult struct {
	trust.Revocation
	Repeated bool             `json:"repeated,omitzero" doc:"The same maker had revoked the same thing already, so nothing was done again."`
	Effect   RevocationEffect `json:"effect"`
}

// MaxAffectedListed is the most servers, and the most exceptions, that an effect names.
const MaxAffectedListed = 50

// RevocationEffect is the difference between the decisions with a revocation and without it.
type RevocationEffect struct {
	Message    string           `json:"message"`
	Servers    []AffectedServer `json:"servers" doc:"The first of those whose decisions differ."`
	Total      int              `json:"total"`
	Exceptions []string         `json:"exceptions,omitempty" doc:"What is still allowed although it is revoked, or still denied although it is lifted."`
	Scope      []string         `json:"scope,omitempty" doc:"What exactly it covers, and who is told."`
}

// Sentences returns all that a person is told of the effect.
func (e RevocationEffect) Sentences() []string {
	return slices.Concat([]string{e.Message}, e.Exceptions, e.Scope)
}

// AffectedServer names a server in a [RevocationEffect].
type AffectedServer struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// RevocationList is a page of revocations, oldest first.
type RevocationList struct {
	Revocations []*trust.Revocation `json:"revocations"`
	Liftings    map[string]Lifting  `json:"liftings,omitempty" doc:"For admins: who lifted those on this page that are lifted, by their ids."`
	NextCursor  string              `json:"next_cursor"`
}

// Lifting says who lifted a revocation, and why.
type Lifting struct {
	By  string `json:"by"`
	Why string `json:"why"`
}

// The types of event in an organisation's stream.
const (
	// StreamRevocation carries a revocation that was made or lifted.
	StreamRevocation = "revocation"
	// StreamLists says that a signed list has changed. Each stream starts with one.
	StreamLists = "lists"
	// StreamStatement carries a signed statement, and is the only event of a subject's stream.
	StreamStatement = "statement"
)

// The limits of a [StatementRequest].
const (
	MaxSubjectKeys       = 16384
	MaxStatementPackages = 8
)

// StatementRequest asks what an organisation allows and revokes of a subject.
type StatementRequest struct {
	Subject  trust.SubjectKeys `json:"subject" minItems:"1" maxItems:"16384" doc:"The keys of what the host will ask about."`
	Packages []string          `json:"packages,omitempty" maxItems:"8" doc:"Package URLs whose advisories are looked up first."`
}

// ListSequences are the sequence numbers of an organisation's signed lists.
type ListSequences struct {
	Revocations int64 `json:"revocations"`
	Allowlist   int64 `json:"allowlist"`
}
