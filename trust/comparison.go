package trust

import (
	"crypto/sha256"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/jsonout"
)

// Comparison is all that a baseline needs from the facts of its version and of the current
// one. It is the same for every baseline with the same [Baseline.ComparisonKey], so it is
// worked out once, and can be stored.
type Comparison struct {
	Changes     card.Changes `json:"changes,omitempty"`
	MoreChanges int          `json:"more_changes,omitzero"`
	// Varied are the current forms of the tools that may vary.
	Varied Definitions `json:"varied,omitempty"`

	// The rest is about the approved version. Approvals that were stored before they
	// kept these lack them.
	Launches []card.Launch `json:"launches,omitempty"`
	Headers  []card.Input  `json:"headers,omitempty"`
	Names    Allowed       `json:"names,omitzero"`
	// Release is its state, if it has launches that could stay approved as a release.
	Release *State `json:"release,omitzero"`
}

// comparisonRules must grow when the same versions would compare differently, as after
// a change to a rule of the diff. Stored comparisons are then worked out again.
const comparisonRules = 1

// NeedsFacts reports whether the baseline is incomplete until it has been compared.
func (b *Baseline) NeedsFacts(s *Server) bool {
	return !b.IsCurrent(s) || b.Coverage.lacksLaunches() || !b.Coverage.HasNames
}

// ComparisonKey covers all that the baseline's comparison with the server depends on. It
// is for a baseline as it was stored, before any [Baseline.Apply].
func (b *Baseline) ComparisonKey(s *Server) card.Fingerprint {
	text, _ := jsonout.Marshal(struct { // each of these was read from JSON, or is stored as it
		Rules      int
		Digests    [2]card.Fingerprint
		Signatures [2]card.Signatures
		Allowed    Allowed
	}{comparisonRules, [...]card.Fingerprint{b.Digest, s.Digest}, [...]card.Signatures{b.Coverage.Signatures, s.Signatures}, b.Coverage.Allowed})
	return sha256.Sum256(text)
}

// NewComparison holds the approved version against the server's, with the changes in full.
func (b *Baseline) NewComparison(approved, current card.Surface, s *Server) Comparison {
	c := Comparison{Launches: approved.Launches(), Headers: card.HeadersByName(approved.Facts.Of(card.KindInput).Keys())}
	c.Names.allowNames(approved.Facts)
	if b.IsCurrent(s) {
		return c
	}
	c.Changes = b.Diff(approved, current, s)
	for _, tool := range current.Facts.Of(card.KindTool) {
		if b.Coverage.letsVary(tool) {
			c.Varied = append(c.Varied, definitionOf(tool))
		}
	}
	if len(c.Launches) > 0 {
		approved.Signatures = b.Coverage.Signatures
		c.Release = new(ReleaseState(approved))
	}
	return c
}

// Brief returns the comparison at a size that does not depend on how much has changed.
func (c Comparison) Brief() Comparison {
	gravest, more := c.Changes.Gravest()
	c.Changes, c.MoreChanges = gravest.Brief(), c.MoreChanges+more
	return c
}

// Apply completes the baseline with its comparison. It sets Changes, and sets aside as a
// release of their own the launches that another has superseded.
func (b *Baseline) Apply(c Comparison, s *Server) {
	coverage := &b.Coverage
	if coverage.lacksLaunches() {
		coverage.Launches = slices.Clone(c.Launches)
		coverage.makeLiteral()
	}
	if !coverage.HasNames {
		coverage.AllowAlso(c.Names, b.Terms)
		coverage.HasNames = true
	}
	b.Changes, b.MoreChanges = c.Changes, c.MoreChanges
	coverage.Earlier = slices.DeleteFunc(slices.Clone(coverage.Earlier), func(r Release) bool { return r.ID == b.ID && r.Number == b.Number })
	if b.IsCurrent(s) {
		return
	}
	if coverage.Headers == nil {
		coverage.Headers = c.Headers
	}
	if c.Release != nil {
		b.setAside(*c.Release, s)
	}
	if len(c.Varied) > 0 { // a host that knows only allowed_tools can then show the form that the crawl saw
		coverage.AllowedTools = coverage.AllowedTools.with(c.Varied...)
	}
}

// Compare applies a new comparison, with the changes in full.
func (b *Baseline) Compare(approved, current card.Surface, s *Server) {
	b.Apply(b.NewComparison(approved, current, s), s)
}

// Diff lists what has changed since the approval. Both versions take the signatures
// that count, which may be newer than those that they were first stored with.
func (b *Baseline) Diff(approved, current card.Surface, s *Server) card.Changes {
	approved.Signatures, current.Signatures = b.Coverage.Signatures, s.Signatures
	// What the approval allows is no growth, also if it varies or only hosts had seen it.
	allowed := slices.DeleteFunc(slices.Clone(current.Facts), func(f card.Fact) bool { return approved.Facts.Contains(f) || !b.Coverage.Allows(f) })
	if len(allowed) > 0 {
		approved.Facts = card.Union(approved.Facts, allowed)
	}
	return card.Diff(approved, current)
}
