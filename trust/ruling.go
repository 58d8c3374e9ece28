package trust

import (
	"errors"
	"fmt"
	"slices"
	"strings"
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
)

// Ruling is an organisation's consent to exactly one version of a server or,
// by its outcome, the refusal of that.
type Ruling struct {
	ID       string `json:"id"`
	Org      string `json:"org"`
	ServerID string `json:"server_id"`
	// Number and Digest identify the version.
	Number  int              `json:"number"`
	Digest  card.Fingerprint `json:"digest"`
	Outcome Outcome          `json:"outcome" enum:"approved,rejected,withdrawn"`
	Terms
	By   string    `json:"approved_by,omitempty"`
	At   time.Time `json:"approved_at"`
	Note string    `json:"note,omitempty"`
}

// minRenewal is the shortest life of a renewed approval.
const minRenewal = 24 * time.Hour

// Carried returns the terms to offer when a later version, which has the given
// tools, is approved in place of this one. They are never wider than these: an
// approval that ran out is renewed for as long as it lasted, and one of some tools
// keeps those that still exist.
func (a Ruling) Carried(tools []string, now time.Time) Terms {
	terms := a.Terms
	if !a.ExpiresAt.IsZero() && !a.ExpiresAt.After(now) {
		terms.ExpiresAt = now.Add(max(a.ExpiresAt.Sub(a.At), minRenewal)).Truncate(time.Second)
	}
	terms.Tools = slices.DeleteFunc(slices.Clone(a.Tools), func(name string) bool { return !slices.Contains(tools, name) })
	return terms
}

// AnyValue stands for every value of a name.
const AnyValue = "any"

// Terms say how far an approval reaches.
type Terms struct {
	// Values lists what each template variable or unlisted query parameter may be.
	Values map[string][]string `json:"values,omitempty" doc:"What each template variable or unlisted query parameter may be. The value \"any\" allows all, but never chooses the domain."`
	// AllowUnpinned accepts a package whose code can change without notice.
	AllowUnpinned bool `json:"allow_unpinned,omitzero" doc:"Accept a package that is not pinned to one version."`
	// Tools, if it is not nil, names the only tools that may be used.
	Tools     []string  `json:"tools,omitzero" doc:"Approve only these tools. Only a host that reads allowed_tools, such as the guard, can hold to that."`
	ExpiresAt time.Time `json:"expires_at,omitzero" doc:"When the server needs a review again."`
}

// maxValues bounds the work of one decision.
const maxValues = 1000

// Expired reports whether the approval's time has run out.
func (t Terms) Expired(now time.Time) bool { return !t.ExpiresAt.IsZero() && !now.Before(t.ExpiresAt) }

// Check reports what is wrong with the terms.
func (t Terms) Check(now time.Time) error {
	if t.Expired(now) {
		return errors.New("expires_at must be in the future")
	}
	total := 0
	for name, values := range t.Values {
		if name == "" || len(values) == 0 {
			return errors.New("each entry of values needs a name and at least one value")
		}
		total += len(values)
	}
	if total > maxValues {
		return fmt.Errorf("an approval may name at most %d values", maxValues)
	}
	return nil
}

// permits reports whether the terms allow a value that a question supplied.
func (t Terms) permits(binding card.Binding) bool {
	return slices.ContainsFunc(t.Values[binding.Name], func(value string) bool {
		if value == AnyValue {
			return !binding.Redirects
		}
		return value == binding.Value || binding.InHost && strings.EqualFold(value, binding.Value)
	})
}

// Baseline is the latest approval of a server, held against its current version.
type Baseline struct {
	Ruling
	Coverage Coverage `json:"grant"`
	// Changes lead from the approved version to the current one.
	Changes card.Changes `json:"changes,omitempty"`
	// GrownAt is when the server first outgrew this approval, if it ever did.
	GrownAt time.Time `json:"grown_at,omitzero"`
}

// IsCurrent reports whether the approved version and the server's are alike in
// every way that a diff could show.
func (c *Baseline) IsCurrent(s *Server) bool {
	return c.Digest == s.Digest && c.Coverage.Signatures.Equal(s.Signatures)
}

// Compare sets Changes. Both versions take the signatures that count, which may
// be newer than those that the versions were first stored with.
func (c *Baseline) Compare(approved, current card.Surface, s *Server) {
	approved.Signatures, current.Signatures = c.Coverage.Signatures, s.Signatures
	c.Changes = card.Diff(approved, current).Brief()
}
