package v1

import (
	"github.com/carded-mcp/carded/trust"
)

// RevocationRequest names what to revoke, and why.
type RevocationRequest struct {
	trust.Target
	Reason string `json:"reason" doc:"Shown to hosts. The operator's revocations are public."`
}

// LiftRequest says why a revocation ends.
type LiftRequest struct {
	Reason string `json:"reason"`
}

// RevocationList is a page of revocations, oldest first.
type RevocationList struct {
	Revocations []*trust.Revocation `json:"revocations"`
	NextCursor  string              `json:"next_cursor"`
}

// The types of event in an organisation's stream.
const (
	// StreamRevocation carries a revocation that was made or lifted.
	StreamRevocation = "revocation"
	// StreamLists says that a signed list has changed. Each stream starts with one.
	StreamLists = "lists"
)

// ListSequences are the sequence numbers of an organisation's signed lists.
type ListSequences struct {
	Revocations int64 `json:"revocations"`
	Allowlist   int64 `json:"allowlist"`
}
