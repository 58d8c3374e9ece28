package card

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/launch"
)

// Release is what a package index says of one release.
type Release struct {
	// Package is the package URL, with the version.
	Package string `json:"package"`
	// Content has one unnamed file for an npm package or an image, and each file on PyPI.
	Content []File `json:"content"`
	// Programs are the names of those that it installs.
	Programs []string `json:"programs,omitempty"`
	// Scripts are the commands that installing it runs, by the names of their hooks.
	Scripts      map[string]string `json:"scripts,omitempty"`
	Dependencies []Dependency      `json:"dependencies,omitempty"`

	// Manifest, PublishedAt and Deprecated are no facts, so a change of them makes no new version.
	Manifest    string    `json:"manifest,omitempty" doc:"A hash of the scripts and dependencies that an npm index lists beside the archive."`
	PublishedAt time.Time `json:"published_at,omitzero"`
	Deprecated  string    `json:"deprecated,omitempty" doc:"The publisher's own words, if it is deprecated or yanked."`

	// Provenance goes into a surface's signatures, and is not kept here.
	Provenance Signature `json:"-"`
}

// File is one file of a release.
type File struct {
	Name string `json:"name,omitempty"`
	// Digest is "sha512:HEX" or "sha256:HEX".
	Digest string `json:"digest"`
}

// Dependency is a package that a release depends on directly.
type Dependency struct {
	Name  string `json:"name"`
	Range string `json:"range,omitempty"`
	// Scripted means that the version which the range leads to has an install script.
	Scripted bool `json:"scripted,omitzero"`
}

// SameBytes reports whether each file of the release is one that it had earlier, unchanged.
// A file that was taken away changes nothing that a host could install.
func (r Release) SameBytes(earlier Release) bool {
	return len(r.Content) > 0 && !slices.ContainsFunc(r.Content, func(f File) bool { return !slices.Contains(earlier.Content, f) })
}

// InstallsBeyond names the install scripts and dependencies that the release did not have earlier.
func (r Release) InstallsBeyond(earlier Release) (more []string) {
	for _, hook := range slices.Sorted(maps.Keys(r.Scripts)) {
		if r.Scripts[hook] != earlier.Scripts[hook] {
			more = append(more, "the script "+Quote(hook+": "+r.Scripts[hook]))
		}
	}
	for _, d := range r.Dependencies {
		if !slices.ContainsFunc(earlier.Dependencies, func(known Dependency) bool { return known.Name == d.Name }) {
			more = append(more, "the dependency "+Quote(d.Name))
		}
	}
	return more
}

// Equal reports whether both say the same. Either may be nil.
func (r *Release) Equal(other *Release) bool {
	if r == nil || other == nil {
		return r == other
	}
	return r.Package == other.Package && r.Manifest == other.Manifest && r.Deprecated == other.Deprecated && r.PublishedAt.Equal(other.PublishedAt) &&
		slices.Equal(r.Content, other.Content) && slices.Equal(r.Programs, other.Programs) && slices.Equal(r.Dependencies, other.Dependencies) &&
		maps.Equal(r.Scripts, other.Scripts)
}

// releaseKinds are the kinds that only [Surface.WithRelease] makes.
var releaseKinds = []Kind{KindContent, KindProgram, KindInstallScript, KindDependency, KindDependencyScript}

// WithRelease returns the surface of a local server with a release's facts, in place of
// those of any other. The provenance is the signature of each launch that runs this
// release and downloads nothing else.
func (s Surface) WithRelease(r Release) Surface {
	sources := Declared
	if r.Provenance.Status == Valid {
		sources = Signed
	}
	pkg, _ := launch.ParsePackage(r.Package) // one that does not parse is in no launch
	facts := slices.DeleteFunc(slices.Clone(s.Facts), func(f Fact) bool { return f.Kind == KindSigner || slices.Contains(releaseKinds, f.Kind) })
	for i, fact := range facts {
		if fact.Kind == KindPackage || fact.Kind == KindCommand {
			facts[i].Sources = Declared
			if runsOnly(fact, pkg) {
				facts[i].Sources = sources
			}
		}
	}
	s.Signatures = nil
	if r.Provenance.Status == Valid {
		facts = append(facts, signerFact(r.Provenance.Signer))
	}
	if r.Provenance.Status != "" && r.Provenance.Status != Unsigned {
		s.Signatures = Signatures{r.Provenance}
	}
	r.Provenance = Signature{}
	s.Facts, s.Version, s.Release = Union(facts, r.facts(sources)), label(pkg.Version, maxLabelBytes), &r
	return s
}

// runsOnly reports whether a package or command is a release, with no other package beside it.
func runsOnly(listed Fact, release launch.Package) bool {
	pkg, err := launch.ParsePackage(listed.Key)
	if listed.Kind == KindCommand {
		var command launch.Command
		command, err = launch.ParseCommand(listed.Key)
		read := launch.Read(command)
		if read.Kind != launch.KindPackage || slices.ContainsFunc(read.Packages, func(p launch.Package) bool { return p.ID != release.ID }) {
			return false
		}
		pkg = read.Package
	}
	return err == nil && pkg.ID == release.ID && pkg.Pinned() && pkg.SameVersion(release)
}

func (r Release) facts(sources Sources) (facts Facts) {
	add := func(kind Kind, key, text string) {
		facts = append(facts, newFact(kind, key, stringValue("", text), sources))
	}
	for _, file := range r.Content {
		add(KindContent, r.Package, file.Digest)
	}
	for _, program := range r.Programs {
		add(KindProgram, program, program)
	}
	for hook, command := range r.Scripts {
		facts = append(facts, newFact(KindInstallScript, hook, objectValue(stringValue("command", command)), sources))
	}
	for _, dependency := range r.Dependencies {
		add(KindDependency, dependency.Name, dependency.Name)
		if dependency.Scripted {
			add(KindDependencyScript, dependency.Name, dependency.Name)
		}
	}
	return facts
}

// DescribeScripts returns a line for each install script.
func (r *Release) DescribeScripts() (lines []string) {
	for _, hook := range slices.Sorted(maps.Keys(r.Scripts)) {
		lines = append(lines, hook+": "+r.Scripts[hook])
	}
	return lines
}

// DescribeDependencies returns a line for each dependency.
func (r *Release) DescribeDependencies() (lines []string) {
	for _, dependency := range r.Dependencies {
		line := strings.TrimSpace(dependency.Name + " " + dependency.Range)
		if dependency.Scripted {
			line += " (runs an install script)"
		}
		lines = append(lines, line)
	}
	return lines
}
