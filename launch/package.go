package launch

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/package-url/packageurl-go"
)

// maxPackageBytes is the longest package URL, or name with a version, that is read.
const maxPackageBytes = 2048

// Package is a published program that runs an MCP server on the host's machine.
type Package struct {
	// ID is the package URL without its version.
	ID string
	// Version is as it was written: it may be empty, a tag or a range.
	Version string
}

// ParsePackage reads a package URL such as pkg:npm/%40acme/mcp@1.2.3.
func ParsePackage(text string) (Package, error) {
	if len(text) > maxPackageBytes {
		return Package{}, fmt.Errorf("the URL is longer than %d bytes", maxPackageBytes)
	}
	// People leave the @ of an npm scope unescaped.
	purl, err := packageurl.FromString(strings.Replace(strings.TrimSpace(text), "/@", "/%40", 1))
	// An escaped slash would give a name a second spelling.
	if err != nil || strings.Contains(purl.Name, "/") && purl.Type != packageurl.TypeGeneric {
		return Package{}, errors.New("the package is not a package URL such as pkg:npm/name@1.2.3")
	}
	return packageOf(purl), nil
}

var pythonSeparators = regexp.MustCompile(`[-_.]+`)

func packageOf(purl packageurl.PackageURL) Package {
	switch purl.Type {
	case packageurl.TypePyPi:
		purl.Name = pythonName(purl.Name)
	case packageurl.TypeNPM:
		// The name keeps its case: JSONStream and jsonstream are two packages.
		purl.Namespace = strings.ToLower(purl.Namespace)
	case packageurl.TypeNuget:
		purl.Name = strings.ToLower(purl.Name)
	case packageurl.TypeDocker, packageurl.TypeOCI:
		purl = canonicalImage(purl)
	}
	version := purl.Version
	purl.Version = ""
	return Package{ID: purl.ToString(), Version: version}
}

var dockerHub = regexp.MustCompile(`^((index\.|registry-1\.)?docker\.io/|hub\.docker\.com/)*(library/$)?`)

// canonicalImage names an image as docker run does, with its registry in front
// unless that is Docker Hub.
func canonicalImage(purl packageurl.PackageURL) packageurl.PackageURL {
	qualifiers := purl.Qualifiers.Map()
	repository := strings.Trim(strings.TrimPrefix(qualifiers["repository_url"], "https://"), "/")
	if purl.Type == packageurl.TypeOCI {
		// There the repository includes the name, and there is no default registry.
		var named bool
		repository, named = strings.CutSuffix(repository, "/"+purl.Name)
		if !named {
			return purl
		}
	}
	segments := strings.FieldsFunc(strings.ToLower(repository+"/"+purl.Namespace), func(r rune) bool { return r == '/' })
	delete(qualifiers, "repository_url")
	purl.Type, purl.Qualifiers = packageurl.TypeDocker, packageurl.QualifiersFromMap(qualifiers)
	purl.Namespace = strings.TrimSuffix(dockerHub.ReplaceAllString(strings.Join(segments, "/")+"/", ""), "/")
	return purl
}

var (
	// Each captures a name and a version, as that ecosystem's tools take them.
	plainSpec  = regexp.MustCompile(`^(@?\w[\w.~/-]*)(?:@([^\s:/@]*))?$`)
	pythonSpec = regexp.MustCompile(`^(\w[\w.-]*)(?:\[[\w,.-]*\])?(?:(?:==|@)([^\s:/@]+)|([<>~!][^\s:/@]+))?$`)
	imageSpec  = regexp.MustCompile(`^((?:[\w.-]+(?::\d+)?/)*\w[\w.-]*)(?::([\w.-]+)|(?::[\w.-]+)?@(sha256:[0-9a-f]+))?$`)
	// localSpec is an archive or a folder where a name or a version would stand.
	localSpec = regexp.MustCompile(`(?i)\.(tgz|tar|tar\.gz|whl|zip)$|@\.|@.*\\`)
)

// PackageFromSpec reads a name with an optional version, such as @acme/mcp@1.2.3
// or acme-mcp==1.2.3, for a package URL type. It fails on a URL, a path or an
// alias, which name no package of that registry.
func PackageFromSpec(kind, spec string) (Package, bool) {
	pattern := plainSpec
	switch kind {
	case packageurl.TypePyPi:
		pattern = pythonSpec
	case packageurl.TypeDocker:
		pattern = imageSpec
	}
	groups := pattern.FindStringSubmatch(spec)
	if groups == nil || len(spec) > maxPackageBytes || localSpec.MatchString(spec) {
		return Package{}, false
	}
	purl := packageurl.PackageURL{Type: kind, Name: groups[1], Version: strings.Join(groups[2:], "")}
	if slash := strings.LastIndexByte(purl.Name, '/'); slash >= 0 {
		purl.Namespace, purl.Name = purl.Name[:slash], purl.Name[slash+1:]
	}
	if purl.Name == "" || kind == packageurl.TypeNPM && purl.Namespace != "" && !strings.HasPrefix(purl.Namespace, "@") {
		return Package{}, false // npm reads owner/name as a GitHub repository
	}
	return packageOf(purl), true
}

// GenericPackage names a package whose registry is not known.
func GenericPackage(name string) Package {
	return packageOf(packageurl.PackageURL{Type: packageurl.TypeGeneric, Name: name})
}

// kind is the package URL's type.
func (p Package) kind() string {
	kind, _, _ := strings.Cut(strings.TrimPrefix(p.ID, "pkg:"), "/")
	return kind
}

// Name is the ID without qualifiers or a subpath, which is what a revocation matches.
func (p Package) Name() string {
	if end := strings.IndexAny(p.ID, "?#"); end >= 0 {
		return p.ID[:end]
	}
	return p.ID
}

func (p Package) String() string {
	purl, err := packageurl.FromString(p.ID)
	if err != nil || p.Version == "" {
		return p.ID
	}
	purl.Version = p.Version
	return purl.ToString()
}
