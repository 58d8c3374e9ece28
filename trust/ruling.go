package trust

import (
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
)

// Outcome is what came of a review.
type Outcome string

// The outcomes.
const (
	Approved Outcome = "approved"
	// Rejected turns a version down, and leaves an earlier approval as it is.
	Rejected Outcome = "rejected"
	// Withdrawn ends an earlier approval.
	Withdrawn Outcome = "withdrawn"
	// Retired ends the approval of one release, at the ruling's ExpiresAt.
	Retired Outcome = "retired"
)

// Ruling is an organisation's approval, rejection, withdrawal or retirement. It is
// about exactly one version of a server.
type Ruling struct {
	ID       string `json:"id"`
	Org      string `json:"org"`
	ServerID string `json:"server_id"`
	// Number and Digest identify the version.
	Number  int              `json:"number"`
	Digest  card.Fingerprint `json:"digest"`
	Outcome Outcome          `json:"outcome" enum:"approved,rejected,withdrawn,retired"`
	// Release is the package URL of the release that was retired.
	Release string `json:"release,omitempty"`
	Terms
	By     string    `json:"approved_by,omitempty"`
	At     time.Time `json:"approved_at"`
	Note   string    `json:"note,omitempty" doc:"For the audit trail. Only admins see it."`
	Reason string    `json:"reason,omitempty" doc:"Why hosts are refused. They see it."`
	// CarriedAt is when the registry carried an approval over to this version, which says more
	// of the same release. By, At and Note are those of the approval as it was given.
	CarriedAt time.Time `json:"carried_at,omitzero"`
}

// Why returns the note and the reason together, for an admin.
func (r Ruling) Why() string {
	if r.Note == "" || r.Reason == "" {
		return r.Note + r.Reason
	}
	return r.Note + " (hosts are told: " + r.Reason + ")"
}

// minRenewal is the shortest life of a renewed approval.
const minRenewal = 24 * time.Hour

// Carried returns the terms to offer when a later version, which has the given
// tools, is approved in place of this one. They are never wider than these: an
// approval that ran out is renewed for as long as it lasted, and one of some tools
// keeps those that still exist.
func (r Ruling) Carried(tools []string, now time.Time) Terms {
	terms := r.Terms
	if r.Expired(now) {
		terms.ExpiresAt = now.Add(max(r.ExpiresAt.Sub(r.At), minRenewal)).Truncate(time.Second)
	}
	gone := func(name string) bool { return !slices.Contains(tools, name) }
	terms.Tools, terms.Varying = slices.DeleteFunc(slices.Clone(r.Tools), gone), slices.DeleteFunc(slices.Clone(r.Varying), gone)
	return terms
}
