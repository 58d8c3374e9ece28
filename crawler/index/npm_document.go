package index

import (
	"cmp"
	"io"
	"strings"
	"time"

	"deps.dev/util/semver"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// An npmDocument is the little that is kept of a package's document.
type npmDocument struct {
	Memory
	// scripted has the versions that have an install script.
	scripted map[string]bool
	// kept is the manifest of the version that was asked for.
	kept npmManifest
}

// readNPMDocument keeps the manifest of the version of pkg, if there is one.
func readNPMDocument(body io.Reader, pkg launch.Package) (npmDocument, error) {
	doc := npmDocument{Memory: Memory{Tags: map[string]string{}}, scripted: map[string]bool{}}
	versions, times := map[string]Version{}, map[string]time.Time{}
	isDocument := false
	readVersion := func(s *stream, version string) error {
		m, err := decode[npmManifest](s)
		if err != nil || !at(pkg, version).Pinned() {
			return err
		}
		dist := m.Dist.value
		versions[version] = Version{Version: version, Content: dist.content(), Manifest: m.hash(), Deprecated: m.deprecation(), Attested: dist.Attestations.value.URL.value != ""}
		doc.scripted[version] = m.HasInstallScript.value || len(m.installScripts(m.Gypfile.value != nil && *m.Gypfile.value)) > 0
		if version == pkg.Version {
			doc.kept = m
		}
		return nil
	}
	readTag := func(s *stream, tag string) error {
		version, err := s.text()
		if len(version) <= maxVersionBytes {
			doc.Tags[tag] = version
		}
		return err
	}
	readTime := func(s *stream, version string) (err error) {
		isDocument = isDocument || version == "unpublished"
		times[version], err = decode[time.Time](s)
		return err
	}
	sections := map[string]func(*stream, string) error{"versions": readVersion, "dist-tags": readTag, "time": readTime}

	err := readObject(body, "the document of "+card.Quote(pkg.IndexName()), func(s *stream, name string) error {
		read := sections[name]
		if read == nil || s.PeekKind() != '{' {
			return s.SkipValue()
		}
		delete(sections, name) // or a repeated section would pass the limit on its size
		isDocument = isDocument || name == "versions"
		return s.object(func(key string) error {
			if len(key) > maxVersionBytes {
				return s.SkipValue()
			}
			return read(s, key)
		})
	})
	switch {
	case err != nil:
		return npmDocument{}, err
	case !isDocument:
		return npmDocument{}, problemf(ProblemBadDocument, "the answer for %s is not an npm package's document", card.Quote(pkg.IndexName()))
	}
	for _, v := range versions {
		v.PublishedAt = times[v.Version].UTC()
		doc.Versions = append(doc.Versions, v)
	}
	doc.sort()
	return doc, nil
}

func (d npmDocument) isScripted(version string) bool { return d.scripted[version] }

// resolveNPM returns the version that npm would install for a version, tag or range, or "".
// In a range it prefers latest, and then what is not deprecated.
func (m Memory) resolveNPM(pkg launch.Package) string {
	wanted := strings.TrimSpace(pkg.Version)
	if tagged, ok := m.Tags[cmp.Or(wanted, "latest")]; ok && !pkg.Pinned() {
		if listed, ok := m.Find(at(pkg, tagged)); ok {
			return listed.Version
		}
	}
	if pkg.Pinned() {
		listed, _ := m.Find(pkg)
		return listed.Version
	}
	if wanted == "" || wanted == "latest" {
		wanted = "*"
	}
	allowed, err := semver.NPM.ParseConstraint(wanted)
	if err != nil {
		return ""
	}
	fits := func(v Version) bool { return allowed.Match(v.Version) }
	if latest, ok := m.Find(at(pkg, m.Tags["latest"])); ok && latest.Deprecated == "" && (wanted == "*" || fits(latest)) {
		return latest.Version
	}
	return cmp.Or(highest(pkg, m.Versions, func(v Version) bool { return v.Deprecated == "" && fits(v) }), highest(pkg, m.Versions, fits))
}
