package index

import (
	"cmp"
	"net/url"
	"path"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A shrinkwrap is a lock file that npm obeys in a dependency. Its first version has only
// Dependencies, and its third only Packages.
type shrinkwrap struct {
	Packages     map[string]lockedPackage `json:"packages"`
	Dependencies map[string]lockedPackage `json:"dependencies"`
}

type lockedPackage struct {
	// installedAs is the name of its folder, which differs from Name for an alias.
	installedAs string

	Name             loose[string] `json:"name"`
	Version          loose[string] `json:"version"`
	Resolved         loose[string] `json:"resolved"`
	HasInstallScript loose[bool]   `json:"hasInstallScript"`
	InBundle         loose[bool]   `json:"inBundle"`
	Bundled          loose[bool]   `json:"bundled"`
	Dev              loose[bool]   `json:"dev"`
	Optional         loose[bool]   `json:"optional"`
	// Nested holds packages in the first version, and ranges in later ones.
	Nested nestedPackages `json:"dependencies"`
}

func (s shrinkwrap) packages() (all []lockedPackage) {
	for folder, locked := range s.Packages {
		if folder != "" { // which is the package itself
			locked.installedAs = installedName(folder)
			all = append(all, locked)
		}
	}
	for pending := []map[string]lockedPackage{s.Dependencies}; len(pending) > 0; pending = pending[1:] {
		for name, locked := range pending[0] {
			locked.installedAs = name
			all, pending = append(all, locked), append(pending, locked.Nested)
		}
	}
	return all
}

// installedName returns the name of the package in a folder such as node_modules/a/node_modules/b.
func installedName(folder string) string {
	parts := strings.Split(folder, "node_modules/")
	return parts[len(parts)-1]
}

// requirement says what is installed in its place. A locked address counts as a release
// only if it has the path that an index gives that release, and then index is what comes before that path.
func (p lockedPackage) requirement() (r requirement, index string) {
	r = requirement{name: p.installedAs, spec: p.Version.value, optional: p.Optional.value || p.Dev.value}
	name, version := cmp.Or(p.Name.value, p.installedAs), p.Version.value
	if aliased, ok := strings.CutPrefix(version, "npm:"); ok {
		name, version = splitSpec(aliased)
	}
	if name != p.installedAs {
		r.spec = "npm:" + name + "@" + version
	}
	if p.Resolved.value == "" {
		return r, ""
	}
	u, err := url.Parse(p.Resolved.value)
	usualPath := "/" + name + "/-/" + path.Base(name) + "-" + version + ".tgz"
	if err != nil || u.Host == "" || u.RawQuery != "" || !strings.HasPrefix(u.Scheme, "http") || !strings.HasSuffix(u.Path, usualPath) {
		r.spec = p.Resolved.value
		return r, ""
	}
	return r, u.Scheme + "://" + u.Host + strings.TrimSuffix(u.Path, usualPath)
}

// nestedPackages leaves out the members that are no packages, in one pass however deep they go.
type nestedPackages map[string]lockedPackage

func (n *nestedPackages) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	*n = nestedPackages{}
	s := stream{Decoder: decoder}
	return s.object(func(name string) error {
		if s.PeekKind() != '{' {
			return s.SkipValue()
		}
		var locked lockedPackage
		err := json.UnmarshalDecode(decoder, &locked)
		(*n)[name] = locked
		return err
	})
}
