package index

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/package-url/packageurl-go"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// Memory is what an index listed of a package at one check. It is made to be stored as
// JSON, and handed to the next check. The zero value remembers nothing.
type Memory struct {
	// Source tells the document that the validators are for from any other.
	Source       string `json:"source,omitempty"`
	ETag         string `json:"etag,omitempty"`
	LastModified string `json:"last_modified,omitempty"`

	// Newest is the version that a command with none would install.
	Newest string `json:"newest,omitempty"`
	// Tags are npm's, with the versions that they point to.
	Tags map[string]string `json:"tags,omitempty"`
	// Versions are sorted as text.
	Versions []Version `json:"versions,omitempty"`
}

// Version is what a listing says of one release.
type Version struct {
	Version string `json:"version"`
	// Content is as in [card.Release]. It is empty where the index states no strong digest.
	Content     []card.File `json:"content,omitempty"`
	PublishedAt time.Time   `json:"published_at,omitzero"`
	Deprecated  string      `json:"deprecated,omitempty"`
	// Manifest is as in [card.Release].
	Manifest string `json:"manifest,omitempty"`
	// Attested means that the index announces provenance, which nobody has verified yet.
	Attested bool `json:"attested,omitzero"`
}

// Find returns the listed version of a release, however either spells it.
func (m Memory) Find(release launch.Package) (Version, bool) {
	i := slices.IndexFunc(m.Versions, func(v Version) bool { return v.Version == release.Version })
	if i < 0 {
		i = slices.IndexFunc(m.Versions, func(v Version) bool { return release.SameVersion(at(release, v.Version)) })
	}
	if i < 0 {
		return Version{}, false
	}
	return m.Versions[i], true
}

// Resolve returns the release that [Indexes.Release] would read for a version, tag or range.
// For an image, the memory must be of a check with that same version.
func (m Memory) Resolve(pkg launch.Package) (Version, error) {
	version := pkg.Version
	switch {
	case pkg.Type() == packageurl.TypeNPM:
		version = m.resolveNPM(pkg)
	case pkg.Type() == packageurl.TypePyPi:
		version = m.resolvePyPI(pkg)
	case !pkg.Pinned():
		version = m.Newest
	}
	listed, ok := m.Find(at(pkg, version))
	if !ok {
		return Version{}, noSuchVersion(pkg)
	}
	return listed, nil
}

func (m *Memory) sort() {
	slices.SortFunc(m.Versions, func(a, b Version) int { return cmp.Compare(a.Version, b.Version) })
}

// at returns the package at another version.
func at(pkg launch.Package, version string) launch.Package {
	return launch.Package{ID: pkg.ID, Version: version}
}

// highest returns the last release in the package's own order among those that fit, or "".
func highest(pkg launch.Package, versions []Version, fits func(Version) bool) (best string) {
	for _, v := range versions {
		if release := at(pkg, v.Version); release.Pinned() && fits(v) && (best == "" || launch.Compare(release, at(pkg, best)) > 0) {
			best = v.Version
		}
	}
	return best
}

// notice shortens a publisher's reason for a deprecation.
func notice(text string) string {
	if len(text) > maxNoticeBytes {
		return strings.ToValidUTF8(text[:maxNoticeBytes], "") + "…"
	}
	return text
}

func noSuchVersion(pkg launch.Package) *Error {
	return problemf(ProblemNoSuchVersion, "the index has no release of %s for %s", card.Quote(pkg.IndexName()), card.Quote(cmp.Or(pkg.Version, "latest")))
}
