package trust

import "slices"

var (
	held = Reason{ReasonHeld, "The registry was restored from a backup, and may have lost revocations. An operator must repeat those, and then run `carded release-hold`."}
	// outdated has the code of stale, since the same thing mends it.
	outdated = Reason{ReasonStale, "The server changed after the backup from which the registry was restored. It must be crawled or added again."}
)

// SetHeld begins or ends the hold, under which nothing is allowed, even in monitor mode.
func (c *Catalog) SetHeld(held bool) { c.held = held }

// Held reports whether the hold is in force.
func (c *Catalog) Held() bool { return c.held }

// WithoutHold returns a catalog for asking what is decided once the hold has ended. It
// shares all else with c, so it is for reading only.
func (c *Catalog) WithoutHold() *Catalog {
	if !c.held {
		return c
	}
	released := *c
	released.held = false
	return &released
}

// restoreDoubts returns the reasons for a review that a restore has left.
func (c *Catalog) restoreDoubts(s *Server) (reasons []Reason) {
	if c.held {
		reasons = append(reasons, held)
	}
	if !s.OutdatedAt.IsZero() {
		reasons = append(reasons, outdated)
	}
	return reasons
}

// IsOnlyHeld reports whether nothing but the hold keeps the decision from being Allow.
func (d Decision) IsOnlyHeld() bool {
	return d.Has(ReasonHeld) && !slices.ContainsFunc(d.Reasons, func(r Reason) bool { return r.Code != ReasonHeld && !r.IsNote() })
}
