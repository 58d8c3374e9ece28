package trust

import (
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
)

// Server is the current version of a listed server, with all that a decision
// needs to know about it. Once in a [Catalog] it must not be changed.
type Server struct {
	ID string `json:"id"`
	// Position orders servers by when they were first listed.
	Position int64  `json:"position"`
	OriginID string `json:"origin_id,omitempty"`
	// Origin is the URL of the origin that lists the server.
	Origin string `json:"origin,omitempty"`
	// Source is who listed a server that has no origin: another registry, or an admin.
	Source string `json:"source,omitempty"`
	// Owner is the only organisation that may see the server, or empty for all.
	Owner string `json:"owner,omitempty"`
	// Number counts the server's versions, from 1.
	Number int `json:"number"`
	State
	// SeenAt is when the oldest of the server's sources last answered.
	SeenAt time.Time `json:"seen_at"`
	// Delisted means that the origin answered, and no longer lists the server.
	Delisted bool `json:"delisted,omitzero"`
	// Consents holds the latest approval of each organisation that gave one.
	Consents []Consent `json:"consents,omitempty"`
}

// State is what the latest crawl says about a server.
type State struct {
	card.Summary
	Signatures card.Signatures `json:"signatures,omitempty"`
	// Confirmed are the canonical endpoints that the origin may speak for.
	Confirmed []string `json:"confirmed,omitempty"`
}

// Equal reports whether two states say the same.
func (s State) Equal(other State) bool {
	return s.Digest == other.Digest && s.Description == other.Description && slices.Equal(s.Endpoints, other.Endpoints) &&
		slices.Equal(s.Confirmed, other.Confirmed) && s.Signatures.Equal(other.Signatures)
}

// VisibleTo reports whether an organisation may know of the server.
func (s *Server) VisibleTo(org string) bool { return s.Owner == "" || s.Owner == org }

// Consent returns an organisation's latest approval of the server, or nil.
func (s *Server) Consent(org string) *Consent {
	if i := slices.IndexFunc(s.Consents, func(c Consent) bool { return c.Org == org }); i >= 0 {
		return &s.Consents[i]
	}
	return nil
}
