package advisory

import (
	"slices"

	"github.com/carded-mcp/carded/launch"
)

// Affected is the releases of one package that an advisory names.
type Affected struct {
	Versions []string `json:"versions,omitempty"`
	Spans    []Span   `json:"spans,omitempty"`
	// Unclear means that the advisory may name more releases, in a form that cannot be read.
	Unclear bool `json:"unclear,omitzero"`
}

// Span is the releases from one version up to another. An empty version leaves that end open.
type Span struct {
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Closed means that To is in the span.
	Closed bool `json:"closed,omitzero"`
}

func (s Span) holds(release launch.Package) bool {
	if order, ok := release.CompareVersion(s.From); s.From != "" && (!ok || order < 0) {
		return false
	}
	order, ok := release.CompareVersion(s.To)
	return s.To == "" || ok && (order < 0 || order == 0 && s.Closed)
}

// All reports whether every release is named, those to come too.
func (a Affected) All() bool { return slices.Contains(a.Spans, Span{}) }

// Holds reports whether a pinned release is named.
func (a Affected) Holds(release launch.Package) bool {
	isIt := func(version string) bool {
		return release.SameVersion(launch.Package{ID: release.ID, Version: version})
	}
	return slices.ContainsFunc(a.Versions, isIt) || slices.ContainsFunc(a.Spans, func(s Span) bool { return s.holds(release) })
}

// Spelt returns the named versions that are written out: the listed ones, and the ends of spans.
func (a Affected) Spelt() []string {
	versions := slices.Clone(a.Versions)
	for _, span := range a.Spans {
		if span.From != "" {
			versions = append(versions, span.From)
		}
		if span.Closed {
			versions = append(versions, span.To)
		}
	}
	return versions
}

// Entry is an advisory with what it says of one package.
type Entry struct {
	Advisory
	Affected
}

// List is the advisories in force about one package.
type List []Entry

// Of returns the advisories of a release. What is not pinned could be any release, and has them all.
func (all List) Of(pkg launch.Package) (found []Advisory) {
	for _, a := range all {
		if !pkg.Pinned() || a.Holds(pkg) {
			found = append(found, a.Advisory)
		}
	}
	return Distinct(found)
}
