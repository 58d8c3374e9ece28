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
	// Baselines holds the latest approval of each organisation that gave one.
	Baselines []Baseline `json:"consents,omitempty"`
	// Rejections holds each organisation's latest refusal, unless it approved later.
	Rejections []Rejection `json:"rejections,omitempty"`

	// Sequence is the time, in milliseconds, of the last change but for being seen
	// again or ruled on. It grows with each.
	Sequence int64 `json:"-"`
	// Churn says which of its last crawls found a change.
	Churn Churn `json:"-"`
	// Watch is zero unless the server runs a package that can be followed.
	Watch Watch `json:"-"`
	// OutdatedAt is set by a restore that brought back facts which the server had left
	// behind. Only seeing it after that time clears it.
	OutdatedAt time.Time `json:"-"`

	// revision is set by the catalog, and differs for each server that it is given.
	revision uint64
	// earlier marks a copy that has the facts and the approval of an earlier release.
	earlier bool
}

// Rejection is an organisation's latest refusal of a server: a rejection or a withdrawal.
type Rejection struct {
	Org    string           `json:"org"`
	Digest card.Fingerprint `json:"digest"`
	// Reason has the name under which mirrors read it. It is never the ruling's note.
	Reason string `json:"note"`
	// Withdrawn means that the organisation had approved the server before.
	Withdrawn bool      `json:"withdrawn,omitzero"`
	At        time.Time `json:"-"`
	// Sequence is the time of the refusal, in milliseconds.
	Sequence int64 `json:"-"`
}

func (r *Rejection) explanation() Reason {
	switch {
	case !r.Withdrawn:
		return Reason{ReasonRejected, because("An admin rejected this version", r.Reason)}
	case r.Reason == "":
		return Reason{ReasonRejected, "An admin withdrew the approval."}
	}
	// A rejection may have followed, and then the reason is its own.
	return Reason{ReasonRejected, because("An admin withdrew the approval, and the last refusal says", r.Reason)}
}

// State is what the latest crawl says about a server.
type State struct {
	card.Summary
	Signatures card.Signatures `json:"signatures,omitempty"`
	// Confirmed are the canonical endpoints that the origin may speak for.
	Confirmed []string `json:"confirmed,omitempty"`
	// SignedIn is the canonical endpoint whose facts were seen with the owner's credential.
	SignedIn string `json:"signed_in,omitempty"`
	// SignedLaunches are the packages and commands that a signature covers.
	SignedLaunches []string `json:"signed_launches,omitempty"`
	ListingStatus
}

// NewState returns the state of a server with the given summary and confirmed endpoints.
func NewState(server card.Surface, summary card.Summary, confirmed []string) State {
	state := State{Summary: summary, Signatures: server.Signatures, Confirmed: confirmed}
	for _, fact := range slices.Concat(server.Facts.Of(card.KindPackage), server.Facts.Of(card.KindCommand)) {
		if fact.Sources.Has(card.Signed) {
			state.SignedLaunches = append(state.SignedLaunches, fact.Key)
		}
	}
	return state
}

// SignsOwnAddress reports whether a valid signature covers a confirmed endpoint.
func (s State) SignsOwnAddress() bool {
	return slices.ContainsFunc(s.Signatures, func(signature card.Signature) bool {
		return slices.ContainsFunc(signature.Endpoints, func(endpoint string) bool { return slices.Contains(s.Confirmed, endpoint) })
	})
}

// Supersedes reports whether s was seen signed in at an endpoint that the other lists
// anonymously. It then shows what hosts get there, and takes the other's place.
func (s State) Supersedes(other State) bool {
	return s.SignedIn != "" && other.SignedIn == "" &&
		slices.ContainsFunc(other.Endpoints, func(e card.Endpoint) bool { return e.Pattern().String() == s.SignedIn })
}

// Equal reports whether two states say the same.
func (s State) Equal(other State) bool {
	return s.Digest == other.Digest && s.Description == other.Description && slices.Equal(s.Endpoints, other.Endpoints) &&
		slices.Equal(s.Confirmed, other.Confirmed) && s.SignedIn == other.SignedIn && s.Signatures.Equal(other.Signatures) && s.ListingStatus == other.ListingStatus &&
		s.Release.Equal(other.Release)
}

// VisibleTo reports whether an organisation may know of the server.
func (s *Server) VisibleTo(org string) bool { return s.Owner == "" || s.Owner == org }

// Baseline returns an organisation's latest approval of the server, or nil.
func (s *Server) Baseline(org string) *Baseline {
	for i := range s.Baselines {
		if s.Baselines[i].Org == org {
			return &s.Baselines[i]
		}
	}
	return nil
}

// SequenceFor is the time, in milliseconds, of the last change to the server or to an
// organisation's rulings on it.
func (s *Server) SequenceFor(org string) int64 {
	sequence := s.Sequence
	if baseline := s.Baseline(org); baseline != nil {
		sequence = max(sequence, baseline.Sequence)
	}
	if i := slices.IndexFunc(s.Rejections, func(r Rejection) bool { return r.Org == org }); i >= 0 {
		sequence = max(sequence, s.Rejections[i].Sequence)
	}
	return sequence
}

// Rejection returns an organisation's refusal of the current version, or nil.
func (s *Server) Rejection(org string) *Rejection {
	if i := slices.IndexFunc(s.Rejections, func(r Rejection) bool { return r.Org == org && r.Digest == s.Digest }); i >= 0 {
		return &s.Rejections[i]
	}
	return nil
}

// IsKnownAs reports whether a lower-case text is the server's id, or a part of its name or of where it is.
func (s *Server) IsKnownAs(text string) bool {
	has := func(name string) bool { return card.ContainsFold(name, text) }
	return has(s.Name) || has(s.Origin) || s.ID == text || slices.ContainsFunc(s.Packages, has) || slices.ContainsFunc(s.Commands, has) ||
		slices.ContainsFunc(s.Endpoints, func(e card.Endpoint) bool { return has(e.URL) })
}

// TurnedDown reports whether an organisation's last word on the server, about
// whichever version, was a refusal.
func (s *Server) TurnedDown(org string) bool {
	return slices.ContainsFunc(s.Rejections, func(r Rejection) bool { return r.Org == org })
}

// AddRuling applies a ruling that is later than those applied before.
func (s *Server) AddRuling(ruling Baseline) {
	baseline := s.Baseline(ruling.Org)
	switch {
	case baseline != nil && ruling.Outcome == Retired:
		baseline.Coverage.retire(ruling.Release, ruling.ExpiresAt, ruling.Reason)
		baseline.Sequence = ruling.Sequence
		return
	case baseline != nil && ruling.Outcome == Rejected && baseline.Digest == ruling.Digest:
		baseline.Sequence = ruling.Sequence
		return // it was about reported facts alone
	case ruling.Outcome == Retired:
		return
	}
	withdrawn := ruling.Outcome == Withdrawn || slices.ContainsFunc(s.Rejections, func(r Rejection) bool { return r.Org == ruling.Org && r.Withdrawn })
	s.Rejections = slices.DeleteFunc(s.Rejections, func(r Rejection) bool { return r.Org == ruling.Org && !ruling.Coverage.KeepsRefusal })
	if baseline != nil && ruling.Outcome != Rejected {
		s.Baselines = slices.DeleteFunc(s.Baselines, func(c Baseline) bool { return c.Org == ruling.Org })
	}
	if ruling.Outcome == Approved {
		s.Baselines = append(s.Baselines, ruling)
	} else {
		s.Rejections = append(s.Rejections, Rejection{Org: ruling.Org, Digest: ruling.Digest, Reason: ruling.Reason, Withdrawn: withdrawn, At: ruling.At, Sequence: ruling.Sequence})
	}
}

// WithRulings returns a copy of the server on which some organisations, in sorted order,
// have made the given rulings, oldest first, and no others.
func (s *Server) WithRulings(orgs []string, rulings []Baseline) *Server {
	ruled := *s
	ruled.Baselines = slices.DeleteFunc(slices.Clone(s.Baselines), func(b Baseline) bool { return contains(orgs, b.Org) })
	ruled.Rejections = slices.DeleteFunc(slices.Clone(s.Rejections), func(r Rejection) bool { return contains(orgs, r.Org) })
	ruled.revision = 0
	for _, ruling := range rulings {
		ruled.AddRuling(ruling)
	}
	return &ruled
}

// WithBaseline returns a copy of the server as it would be with one more approval.
func (s *Server) WithBaseline(baseline Baseline) *Server {
	approved := *s
	approved.Baselines, approved.Rejections, approved.revision = slices.Clone(s.Baselines), slices.Clone(s.Rejections), 0
	baseline.Outcome = Approved
	approved.AddRuling(baseline)
	return &approved
}

// DefaultOrg is the organisation that every registry has from its first start.
const DefaultOrg = "default"

// SourceAdmin is the [Server.Source] of the servers that an admin described by hand.
const SourceAdmin = "admin"
