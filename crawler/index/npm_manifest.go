package index

import (
	"cmp"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
)

// An npmManifest is a package.json, or a version in a package's document.
type npmManifest struct {
	Bin         jsontext.Value `json:"bin"`
	Directories loose[struct {
		Bin loose[string] `json:"bin"`
	}] `json:"directories"`
	Scripts          loose[map[string]jsontext.Value] `json:"scripts"`
	Gypfile          loose[*bool]                     `json:"gypfile"`
	HasInstallScript loose[bool]                      `json:"hasInstallScript"`

	// Most versions' dependencies are never looked at, so they are parsed on demand.
	Dependencies jsontext.Value `json:"dependencies"`
	Optional     jsontext.Value `json:"optionalDependencies"`
	Peers        jsontext.Value `json:"peerDependencies"`
	PeerOptions  jsontext.Value `json:"peerDependenciesMeta"`
	Bundle       jsontext.Value `json:"bundleDependencies"`
	Bundled      jsontext.Value `json:"bundledDependencies"`

	Deprecated jsontext.Value `json:"deprecated"`
	Dist       loose[npmDist] `json:"dist"`
}

type npmDist struct {
	Tarball      loose[string] `json:"tarball"`
	Integrity    loose[string] `json:"integrity"`
	SHA1         loose[string] `json:"shasum"`
	Attestations loose[struct {
		URL loose[string] `json:"url"`
	}] `json:"attestations"`
}

// as returns the zero value unless the JSON is a T.
func as[T any](data jsontext.Value) T {
	var decoded loose[T]
	_ = decoded.UnmarshalJSON(data) // it never fails
	return decoded.value
}

// content has each SHA-512 that npm would accept for the archive, up to two. More than
// one is as good as swapped bytes.
func (d npmDist) content() (files []card.File) {
	for hash := range strings.FieldsSeq(d.Integrity.value) {
		hash, _, _ = strings.Cut(hash, "?")
		encoded, ok := strings.CutPrefix(hash, "sha512-")
		sum, err := base64.StdEncoding.DecodeString(encoded)
		file := card.File{Digest: "sha512:" + hex.EncodeToString(sum)}
		if ok && err == nil && len(sum) == sha512.Size && len(files) < 2 && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}

func (m npmManifest) deprecation() string {
	if m.Deprecated.Kind() == 't' {
		return "deprecated"
	}
	return notice(as[string](m.Deprecated))
}

// hash changes with all that makes npm run or fetch more for a release, which an index can
// edit while the archive stays the same.
func (m npmManifest) hash() string {
	parts := []jsontext.Value{m.Dependencies, m.Optional, m.Peers, m.PeerOptions, m.Bundle, m.Bundled}
	for _, hook := range installHooks {
		parts = append(parts, m.Scripts.value[hook])
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}

// installHooks are those that npm runs for a package from an index.
var installHooks = []string{"preinstall", "install", "postinstall"}

const nodeGyp = "node-gyp rebuild"

// installScripts includes the one that npm implies for a package with a binding.gyp.
func (m npmManifest) installScripts(hasGyp bool) map[string]string {
	scripts := map[string]string{}
	for _, hook := range installHooks {
		value := m.Scripts.value[hook]
		command := as[string](value)
		if value.Kind() == '[' || value.Kind() == '{' {
			command = strings.ToValidUTF8(string(value), "\uFFFD") // some installers make a string of it
		}
		if command != "" {
			scripts[hook] = command
		}
	}
	if hasGyp && scripts["preinstall"]+scripts["install"] == "" && (m.Gypfile.value == nil || *m.Gypfile.value) {
		scripts["install"] = nodeGyp
	}
	return scripts
}

// programs returns the names that npm would link, given the paths in the archive.
func (m npmManifest) programs(packageName string, paths []string) (names []string) {
	switch m.Bin.Kind() {
	case '"':
		names = []string{packageName}
	case '[':
		for _, file := range as[[]loose[string]](m.Bin) {
			names = append(names, file.value)
		}
	case '{':
		for name := range as[map[string]jsontext.Value](m.Bin) {
			names = append(names, name)
		}
	}
	if folder := m.Directories.value.Bin.value; len(names) == 0 && folder != "" {
		prefix := strings.TrimPrefix(path.Clean("/"+folder)+"/", "/")
		for _, file := range paths {
			if (prefix == "/" || strings.HasPrefix(file, prefix)) && !strings.HasPrefix(path.Base(file), ".") {
				names = append(names, file)
			}
		}
	}
	for i, name := range names {
		names[i] = path.Base(strings.NewReplacer(`\`, "/", ":", "/").Replace(name))
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "." || name == ".." || name == "/" })
}

// A requirement is one line of a manifest's dependencies.
type requirement struct {
	name, spec string
	// optional means that an install goes on without it.
	optional bool
}

func (m npmManifest) requirements() (all []requirement) {
	optional := as[map[string]loose[string]](m.Optional)
	for name, spec := range optional {
		all = append(all, requirement{name, spec.value, true})
	}
	for name, spec := range as[map[string]loose[string]](m.Dependencies) {
		_, isOptional := optional[name]
		all = append(all, requirement{name, spec.value, isOptional})
	}
	// npm makes dependencies of an array such as ["name@range"].
	for _, list := range []jsontext.Value{m.Dependencies, m.Optional} {
		for _, item := range as[[]loose[string]](list) {
			name, spec := splitSpec(item.value)
			all = append(all, requirement{name: name, spec: spec})
		}
	}
	options := as[map[string]loose[struct {
		Optional loose[bool] `json:"optional"`
	}]](m.PeerOptions)
	for name, spec := range as[map[string]loose[string]](m.Peers) {
		all = append(all, requirement{name, spec.value, options[name].value.Optional.value})
	}
	return all
}

// splitSpec takes name@range apart, where the name may start with a scope's @.
func splitSpec(text string) (name, spec string) {
	start := min(1, len(text))
	rest, spec, _ := strings.Cut(text[start:], "@")
	return text[:start] + rest, spec
}

// bundles returns a test of whether the manifest says that a dependency is in the archive.
func (m npmManifest) bundles() func(name string) bool {
	names := map[string]bool{}
	for _, name := range slices.Concat(as[[]string](m.Bundle), as[[]string](m.Bundled)) {
		names[name] = true
	}
	all := cmp.Or(m.Bundle.Kind(), m.Bundled.Kind()) == 't'
	return func(name string) bool { return all || names[name] }
}
