package launch

import (
	"regexp"
	"strings"

	"deps.dev/util/semver"
	"github.com/package-url/packageurl-go"
)

var (
	exactVersion  = regexp.MustCompile(`^(v?\d+(\.\d+)*([-+.]?[A-Za-z0-9]+)*|sha256:[0-9a-f]{64})$`)
	wildcard      = regexp.MustCompile(`\.[xX](\.|$)`)
	trailingZeros = regexp.MustCompile(`(\.0+)+$`)
	// seriesTag is an image tag such as 1 or v1.2, which follows that series of releases.
	seriesTag = regexp.MustCompile(`^v?\d+(\.\d+)?$`)

	semverSuffix = charsetOf(alphanumerics + "_.+-")
)

// Pinned reports whether the version names one release, rather than whatever is
// newest. To npm "1.2" is a range, an image tag such as "1" moves, and so does
// any name for a git commit but its full hash.
func (p Package) Pinned() bool {
	switch kind := p.kind(); {
	case kind == packageurl.TypeNPM, kind == packageurl.TypeDocker && !isDigest(p.Version):
		return isSemver(p.Version)
	case kind == typeSmithery:
		return false
	case p.isGit():
		return isCommit(p.Version)
	}
	return isSemverCore(p.Version) || exactVersion.MatchString(p.Version) && !wildcard.MatchString(p.Version)
}

// isSemver reports whether version is three numbers, with or without a "v" and a suffix.
func isSemver(version string) bool {
	rest := strings.TrimPrefix(version, "v")
	for _, separator := range [...]string{"", ".", "."} {
		number, ok := strings.CutPrefix(rest, separator)
		length := digits.span(number)
		if !ok || length == 0 {
			return false
		}
		rest = number[length:]
	}
	return rest == "" || len(rest) > 1 && (rest[0] == '-' || rest[0] == '+') && semverSuffix.all(rest)
}

func isSemverCore(version string) bool {
	return isSemver(version) && !strings.ContainsAny(version, "-+")
}

func isDigest(version string) bool { return strings.HasPrefix(version, "sha256:") }

// isCommit reports whether version is a full SHA-1 or SHA-256 hash.
func isCommit(version string) bool {
	return (len(version) == 40 || len(version) == 64) && hexDigits.all(version)
}

// SameVersion reports whether the package's registry takes both versions for one.
func (p Package) SameVersion(other Package) bool { return p.release() == other.release() }

func (p Package) release() string {
	version := strings.TrimPrefix(p.Version, "v")
	switch kind := p.kind(); {
	case kind == packageurl.TypeDocker:
		return p.Version // the tags v1.2.3 and 1.2.3 may hold different images
	case kind == packageurl.TypeNPM:
		version, _, _ = strings.Cut(version, "+") // npm ignores build metadata
	case kind == packageurl.TypePyPi && !strings.Contains(version, "+"):
		version = trailingZeros.ReplaceAllString(strings.ToLower(version), "")
	}
	return version
}

// minShortCommit is the length to which git shortens a hash.
const minShortCommit = 7

// Fits reports whether p, as a host asked for it, could stand for a pinned release
// of the same [Package.Name]. Where a tag points is not known here, so a tag fits
// every release.
func (p Package) Fits(release Package) bool {
	switch {
	case p.Name() != release.Name() || !release.Pinned():
		return false
	case p.Pinned():
		return p.SameVersion(release)
	case p.Version == "" || p.Version == "latest":
		return true
	case p.isGit():
		return len(p.Version) < minShortCommit || !hexDigits.all(p.Version) || strings.HasPrefix(release.Version, p.Version)
	case p.kind() == packageurl.TypeDocker:
		series := strings.TrimPrefix(p.Version, "v") + "."
		return isDigest(release.Version) || !seriesTag.MatchString(p.Version) || strings.HasPrefix(strings.TrimPrefix(release.Version, "v"), series)
	}
	versions, err := p.system().ParseConstraint(p.Version)
	if err != nil {
		return p.kind() == packageurl.TypeNPM && isName(p.Version) // to npm, what is no range is a tag
	}
	return versions.Match(release.Version)
}

// Compare orders two releases of one package, with every prerelease below every
// stable release. It is 0 where there is no order, as for digests and commits.
func Compare(a, b Package) int {
	x, y := a.ordered(), b.ordered()
	switch {
	case x == nil || y == nil || a.kind() != b.kind():
		return 0
	case isPrerelease(a, x) == isPrerelease(b, y):
		return x.Compare(y)
	case isPrerelease(a, x):
		return -1
	}
	return 1
}

// Precedes reports whether p is an earlier release than other, in the order of their
// ecosystem. There, unlike in [Compare], a prerelease follows the stable releases before it.
func (p Package) Precedes(other Package) bool {
	x, y := p.ordered(), other.ordered()
	return x != nil && y != nil && p.kind() == other.kind() && x.Compare(y) < 0
}

// IsPrerelease reports whether the version is that of a prerelease.
func (p Package) IsPrerelease() bool {
	version := p.ordered()
	return version != nil && isPrerelease(p, version)
}

// pythonPrerelease finds the marks of PEP 440 in a canonical version.
var pythonPrerelease = regexp.MustCompile(`^[^+]*(\d(a|b|rc)\d|\.dev\d)`)

func isPrerelease(p Package, version *semver.Version) bool {
	if p.kind() == packageurl.TypePyPi {
		return pythonPrerelease.MatchString(version.Canon(false))
	}
	return version.IsPrerelease()
}

// ordered is nil for a version that has no place in an order.
func (p Package) ordered() *semver.Version {
	if !p.Pinned() || p.isGit() {
		return nil
	}
	version, err := p.system().Parse(p.Version)
	if err != nil {
		return nil
	}
	return version
}

func (p Package) system() semver.System {
	switch p.kind() {
	case packageurl.TypePyPi:
		return semver.PyPI
	case packageurl.TypeNuget:
		return semver.NuGet
	case packageurl.TypeGem:
		return semver.RubyGems
	}
	return semver.NPM
}

// HasReleases reports whether any version of the package could be pinned.
func (p Package) HasReleases() bool { return !strings.HasPrefix(p.ID, "pkg:"+typeSmithery+"/") }

// CompareVersion orders the release against another version of its package, as the package's
// registry does: a prerelease is just below its release. It reports false if either has no order.
func (p Package) CompareVersion(version string) (order int, ok bool) {
	own, err := p.system().Parse(p.Version)
	if err != nil {
		return 0, false
	}
	other, err := p.system().Parse(version)
	if err != nil {
		return 0, false
	}
	return own.Compare(other), true
}
