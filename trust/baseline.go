package trust

import (
	"time"

	"github.com/carded-mcp/carded/card"
)

// Baseline is the approval of a server that is in force, held against the server's
// current version.
type Baseline struct {
	Ruling
	Coverage Coverage `json:"grant"`
	// Changes lead from the approved version to the current one.
	Changes card.Changes `json:"changes,omitempty"`
	// GrownAt is when the server first outgrew this approval, if it ever did.
	GrownAt time.Time `json:"grown_at,omitzero"`
}

// IsCurrent reports whether the approved version and the server's are alike in
// every respect that a diff could show.
func (b *Baseline) IsCurrent(s *Server) bool {
	return b.Digest == s.Digest && b.Coverage.Signatures.Equal(s.Signatures)
}

// Diff lists what has changed since the approval. Both versions take the signatures
// that count, which may be newer than those that they were first stored with.
func (b *Baseline) Diff(approved, current card.Surface, s *Server) card.Changes {
	approved.Signatures, current.Signatures = b.Coverage.Signatures, s.Signatures
	return card.Diff(approved, current)
}

// Compare sets Changes, in the brief form that decisions and lists carry.
func (b *Baseline) Compare(approved, current card.Surface, s *Server) {
	b.Changes = b.Diff(approved, current, s).Brief()
}
