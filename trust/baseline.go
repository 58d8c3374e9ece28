package trust

import (
	"slices"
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
	if varied := b.varied(current); len(varied) > 0 {
		approved.Facts = card.Union(approved.Facts, varied)
	}
	return card.Diff(approved, current)
}

// varied returns the tools of a version that are allowed because they may vary.
func (b *Baseline) varied(version card.Surface) (tools card.Facts) {
	for _, tool := range version.Facts.Of(card.KindTool) {
		if b.Coverage.letsVary(tool) {
			tools = append(tools, tool)
		}
	}
	return tools
}

// NeedsFacts reports whether the baseline is incomplete until it has been compared.
func (b *Baseline) NeedsFacts(s *Server) bool {
	return !b.IsCurrent(s) || b.Coverage.lacksLaunches() || !b.Coverage.HasNames
}

// Compare holds the approval against the server as it is now. It sets Changes, in full,
// and sets aside as a release of their own the launches that another has superseded.
func (b *Baseline) Compare(approved, current card.Surface, s *Server) {
	if b.Coverage.lacksLaunches() {
		b.Coverage.Launches = approved.Launches()
		b.Coverage.makeLiteral()
	}
	if !b.Coverage.HasNames {
		b.Coverage.allowNames(approved.Facts)
		b.Coverage.HasNames = true
	}
	b.Changes = nil
	b.Coverage.Earlier = slices.DeleteFunc(slices.Clone(b.Coverage.Earlier), func(r Release) bool { return r.ID == b.ID && r.Number == b.Number })
	if !b.IsCurrent(s) {
		if b.Coverage.Headers == nil { // it may be from before they were kept
			b.Coverage.Headers = card.HeadersByName(approved.Facts.Of(card.KindInput).Keys())
		}
		b.Changes = b.Diff(approved, current, s)
		b.setAside(approved, s)
		// A host that knows only allowed_tools can then show the form that the crawl saw.
		for _, tool := range b.varied(current) {
			b.Coverage.AllowedTools = b.Coverage.AllowedTools.with(definitionOf(tool))
		}
	}
}

// makeLiteral leaves the approval what one from before placeholders allowed. That of a
// package allowed no command, and that of a command no package. Hosts keep asking for
// each of its variables as a secret.
func (c *Coverage) makeLiteral() {
	c.Literal = true
	for i, l := range c.Launches {
		if l.Command == l.Key {
			c.Launches[i].Manifest = nil
			continue
		}
		c.Launches[i] = card.Launch{Key: l.Key, Manifest: l.Manifest}
		if l.Manifest != nil {
			for j, variable := range l.Manifest.EnvironmentVariables {
				l.Manifest.EnvironmentVariables[j].IsSecret = variable.IsSecret || variable.Value == ""
			}
		}
	}
}

// lacksLaunches is true of an approval that was stored before they were kept.
func (c *Coverage) lacksLaunches() bool {
	return c.Launches == nil && len(c.Packages)+len(c.Commands) > 0
}
