package trust

import (
	"time"

	"github.com/carded-mcp/carded/card"
)

// Watch says how the registry follows the package of a server that an admin listed.
// While it does, [Server.SeenAt] is the time of the last check.
type Watch struct {
	// Follows is the tag or range that a new release must fit. Empty stands for the newest.
	Follows string `json:"follows,omitempty"`
	// Checked means that an index has been asked about the package.
	Checked bool `json:"checked,omitzero"`
	// Found means that the registry chose the listed release, and no admin.
	Found bool `json:"found,omitzero"`
	// Problem says why the last check did not confirm the listed release.
	Problem card.Problem `json:"problem,omitzero"`
	// Swapped is the package URL of the last candidate whose bytes changed while it waited.
	Swapped string `json:"swapped,omitempty"`
	// Gone means that the index no longer has the listed release, or no longer leads to it.
	Gone bool `json:"gone,omitzero"`
	// ReadAt is when the listed release was last read whole, with its dependencies. It is
	// kept only for one with valid provenance, since no other is approved automatically.
	ReadAt time.Time `json:"read_at,omitzero"`
}

// confirmationLife is how long an index's word counts for an automatic approval.
const confirmationLife = time.Minute

// JustConfirmed reports whether the listed release has just been read from an index that
// still offers it. An unchanged listing is not enough: a dependency may have gained a script.
func (s *Server) JustConfirmed(now time.Time) bool {
	return s.Watch.Checked && s.Watch.Problem == card.Problem{} && now.Sub(s.Watch.ReadAt) < confirmationLife
}
