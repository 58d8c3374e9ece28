package launch

import (
	_ "crypto/sha256" // reference accepts only digests whose hash is linked in
	"strings"

	"github.com/distribution/reference"
	"github.com/package-url/packageurl-go"

	"github.com/carded-mcp/carded/internal/lazy"
)

// spec is the word that tells a launcher what to fetch, such as acme@1.2.3.
type spec struct {
	pkg Package
	// name and suffix are what is written before and after the release, and mark
	// is what stands between name and an exact release.
	name, mark, suffix string
	// extras are the optional parts of a Python package, sorted and joined by commas.
	extras string
}

// at writes the spec for an exact release.
func (s spec) at(release string) string {
	if s.pkg.kind() == packageurl.TypeDocker && isDigest(release) {
		return s.name + "@" + release
	}
	return s.name + s.mark + release + s.suffix
}

var npmRange = charsetOf(alphanumerics + "_.+-^~<>=*| ")

// readNPMSpec reads a package of the registry or a git repository, as
// npm-package-arg does. It refuses aliases, archives and folders.
func readNPMSpec(text string) (spec, bool) {
	name, version := cutNPMVersion(text)
	scope, base, scoped := strings.Cut(name, "/")
	switch {
	case len(text) > maxPackageBytes || isNoptValue(text):
		return spec{}, false
	case !npmRange.all(version) || strings.HasPrefix(version, ".") || isTarball(text):
	case !scoped && isName(name):
		return spec{pkg: Package{"pkg:npm/" + name, version}, name: name, mark: "@"}, true
	// A scope in capitals would escape the registry that .npmrc sets for it.
	case strings.HasPrefix(scope, "@") && isName(scope[1:]) && !capitals.any(scope) && isName(base):
		return spec{pkg: Package{"pkg:npm/%40" + name[1:], version}, name: name, mark: "@"}, true
	}
	return readNPMGit(text)
}

func cutNPMVersion(text string) (name, version string) {
	if len(text) > 1 {
		if at := strings.IndexByte(text[1:], '@') + 1; at > 0 {
			return text[:at], text[at+1:]
		}
	}
	return text, ""
}

func isTarball(text string) bool {
	ending := extension(text)
	return ending == "tgz" || ending == "tar" || ending == "gz"
}

// extension is what follows the last dot, in lower case.
func extension(text string) string {
	dot := strings.LastIndexByte(text, '.')
	if dot < 0 {
		return ""
	}
	return lowerASCII(text[dot+1:])
}

// readImageSpec reads an image's reference. With both a tag and a digest, the
// digest decides what runs.
func readImageSpec(text string) (spec, bool) {
	image, err := reference.ParseNormalizedNamed(text)
	if err != nil {
		return spec{}, false
	}
	name, version := reference.FamiliarName(image), imageTag(image)
	if digested, ok := image.(reference.Digested); ok {
		version = digested.Digest().String()
	}
	// Such a name would share its package URL with an image of another registry.
	first, _, nested := strings.Cut(reference.Path(image), "/")
	if capitals.any(name) || nested && reference.Domain(image) == "docker.io" && (strings.Contains(first, ".") || first == "localhost") {
		return spec{}, false
	}
	written, _, _ := strings.Cut(text, "@")
	if tag := imageTag(image); tag != "" {
		written = strings.TrimSuffix(written, ":"+tag)
	}
	slash := strings.LastIndexByte(name, '/')
	pkg := packageOf(packageurl.PackageURL{Type: packageurl.TypeDocker, Namespace: name[:max(slash, 0)], Name: name[slash+1:], Version: version})
	return spec{pkg: pkg, name: written, mark: ":"}, true
}

func imageTag(image reference.Reference) string {
	if tagged, ok := image.(reference.Tagged); ok {
		return tagged.Tag()
	}
	return ""
}

// typeSmithery is our package URL type for a server in Smithery's registry.
const typeSmithery = "smithery"

var smitheryName = lazy.Regexp(`^(?:(@?\w[\w.-]{0,127})/)?(\w[\w.-]{0,127})$`)

func readSmitherySpec(text string) (spec, bool) {
	groups := smitheryName().FindStringSubmatch(text)
	if groups == nil {
		return spec{}, false
	}
	return spec{pkg: packageOf(packageurl.PackageURL{Type: typeSmithery, Namespace: groups[1], Name: groups[2]})}, true
}
