package launch

import (
	"regexp"
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"
)

// Type is the package URL's type, such as npm. That of every image is docker.
func (p Package) Type() string { return p.kind() }

// IndexName is the name that the package's own tools use, such as @acme/mcp or
// ghcr.io/acme/mcp.
func (p Package) IndexName() string {
	purl, _ := packageurl.FromString(p.ID) // an ID that is no package URL has no name
	return strings.TrimPrefix(purl.Namespace+"/"+purl.Name, "/")
}

// IsDigest reports whether the version is an image's digest.
func (p Package) IsDigest() bool { return isDigest(p.Version) }

var (
	// Each captures a name and a version.
	wheelFile = regexp.MustCompile(`^([^-]+)-([^-]+)(?:-[^-]+){3,4}\.whl$`)
	sdistFile = regexp.MustCompile(`^(.+)-([^-]+)\.(?:tar(?:\.(?:gz|bz2|xz|lz|lzma))?|t[gbxl]z|zip)$`)
)

// VersionOfFile returns the version in the name of a wheel or a source archive. It is
// false for a file of another kind, or of another Python package.
func (p Package) VersionOfFile(name string) (string, bool) {
	groups := wheelFile.FindStringSubmatch(name)
	if groups == nil {
		groups = sdistFile.FindStringSubmatch(name)
	}
	if groups == nil || pythonName(groups[1]) != p.IndexName() {
		return "", false
	}
	return groups[2], true
}

var (
	// indexOptions and indexVariables name an index, or a file of settings that can.
	indexOptions = setOf(`--registry --userconfig --globalconfig --index --index-url --extra-index-url --find-links --no-index --config-file`)

	indexVariables = regexp.MustCompile(`(?i)^(NPM_CONFIG|PNPM|YARN|BUN|UV|PIP|PIPX)_.*(REGISTRY|INDEX|FIND_LINKS|CONFIG_FILE|USERCONFIG|GLOBALCONFIG)`)
)

// NamesIndex reports whether the command itself says where its package comes from,
// so that it need not be the package of that name on any other index.
func (l *Launch) NamesIndex() bool {
	return slices.ContainsFunc(l.Options, func(o Option) bool { return indexOptions[o.Name] }) ||
		slices.ContainsFunc(l.Assignments(), func(text string) bool { return indexVariables.MatchString(variableName(text)) })
}
