package card

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"

	"github.com/carded-mcp/carded/launch"
)

// Manifest is a package with all its settings, as server.json has it. It is made from
// facts alone, so it says nothing that a review did not show.
type Manifest struct {
	RegistryType string `json:"registryType"`
	// RegistryBaseURL is empty for the public registry, and for an image, whose
	// identifier holds its registry and its tag.
	RegistryBaseURL      string           `json:"registryBaseUrl,omitempty"`
	Identifier           string           `json:"identifier"`
	Version              string           `json:"version,omitempty"`
	FileSHA256           string           `json:"fileSha256,omitempty"`
	RuntimeHint          string           `json:"runtimeHint,omitempty"`
	RuntimeArguments     []Input          `json:"runtimeArguments,omitempty"`
	PackageArguments     []Input          `json:"packageArguments,omitempty"`
	EnvironmentVariables []Input          `json:"environmentVariables,omitempty"`
	Transport            PackageTransport `json:"transport"`
}

// PackageTransport is how a host talks to a package that it has started.
type PackageTransport struct {
	Type    string  `json:"type"`
	URL     string  `json:"url,omitempty"`
	Headers []Input `json:"headers,omitempty"`
}

// The types of registry that a manifest can have.
const (
	RegistryNPM   = "npm"
	RegistryPyPI  = "pypi"
	RegistryNuGet = "nuget"
	RegistryOCI   = "oci"
	RegistryMCPB  = "mcpb"
)

var (
	versionRange = regexp.MustCompile(`(?i)^latest$|^[\^~<>=]|[\s*|]|\.x\b`)
	sha256Hex    = regexp.MustCompile(`^[0-9a-f]{64}$`)
	// publicRegistries are what server.json means where it names none.
	publicRegistries = map[string][]string{
		RegistryNPM:   {"https://registry.npmjs.org"},
		RegistryPyPI:  {"https://pypi.org", "https://pypi.org/simple"},
		RegistryNuGet: {"https://api.nuget.org", "https://api.nuget.org/v3/index.json"},
		RegistryOCI:   {"https://docker.io"},
	}
	// manifestSettings are the members of a package that a manifest keeps.
	manifestSettings = []string{"registrybaseurl", "filesha256", "runtimehint", "runtimearguments", "packagearguments", "transport"}
)

// IsVersionRange reports whether server.json refuses a version, since it could mean several.
func IsVersionRange(version string) bool { return versionRange.MatchString(version) }

// ManifestFor returns the manifest of a package without settings. It is false for one
// that server.json cannot name exactly, since a host would then install something else.
func ManifestFor(pkg launch.Package) (Manifest, bool) {
	purl, err := packageurl.FromString(pkg.ID)
	if err != nil || len(purl.Qualifiers) > 0 || purl.Subpath != "" || IsVersionRange(pkg.Version) && pkg.Version != "latest" {
		return Manifest{}, false
	}
	m := Manifest{RegistryType: purl.Type, Identifier: strings.TrimPrefix(purl.Namespace+"/"+purl.Name, "/"), Transport: PackageTransport{Type: TransportStdio}}
	switch purl.Type {
	case RegistryNPM, RegistryPyPI, RegistryNuGet:
		if pkg.Version != "latest" { // the format forbids the word, and means the same by none
			m.Version = pkg.Version
		}
	case packageurl.TypeDocker:
		separator := ":"
		if strings.HasPrefix(pkg.Version, "sha256:") {
			separator = "@"
		}
		m.RegistryType, m.Identifier = RegistryOCI, m.Identifier+separator+cmp.Or(pkg.Version, "latest")
	default:
		return Manifest{}, false
	}
	return m, true
}

// manifestOf reads a package's fact. It is false if a manifest would lose any of it.
func manifestOf(pkg launch.Package, fact Fact) (Manifest, bool) {
	v, settings := fact.parsed(), fact.settings()
	repeated := slices.ContainsFunc(manifestSettings, func(name string) bool { return len(settings.all(name)) > 1 })
	if repeated || slices.ContainsFunc(settings.without(manifestSettings...).members(), value.exists) {
		return Manifest{}, false
	}
	m, located := locate(pkg, v)
	m.FileSHA256, m.RuntimeHint = v.get("filesha256").str(), v.get("runtimehint").str()
	var runtimeRead, packageRead, transportRead bool
	m.RuntimeArguments, runtimeRead = argumentsOf(v.get("runtimearguments"))
	m.PackageArguments, packageRead = argumentsOf(v.get("packagearguments"))
	m.Transport, transportRead = packageTransportOf(v.get("transport"))
	return m, located && runtimeRead && packageRead && transportRead
}

// locate returns a manifest that says where a package comes from.
func locate(pkg launch.Package, v value) (Manifest, bool) {
	written, base := v.get("identifier").str(), v.get("registrybaseurl")
	if isHashed(v) {
		return Manifest{RegistryType: RegistryMCPB, RegistryBaseURL: base.str(), Identifier: written, Version: pkg.Version}, true
	}
	m, ok := ManifestFor(pkg)
	if !ok || base.exists() && !base.isString() {
		return m, false
	}
	url := strings.TrimSuffix(base.text, "/")
	switch {
	case url == "" || slices.Contains(publicRegistries[m.RegistryType], url):
		return m, true
	case m.RegistryType != RegistryOCI:
		m.RegistryBaseURL = base.text
		return m, true
	}
	// A host that overlooks the base URL would pull the image from Docker Hub.
	registry := strings.TrimPrefix(url, "https://") + "/"
	image, ok := launch.PackageFromSpec(packageurl.TypeDocker, registry+strings.TrimPrefix(written, registry))
	if host, _, _ := strings.Cut(registry, "/"); !ok || !strings.ContainsAny(host, ".:") && host != "localhost" {
		return m, false
	}
	image.Version = pkg.Version
	return ManifestFor(image)
}

// isHashed reports whether a package is a bundle with the hash of its file. Hosts check
// the hash of no other kind.
func isHashed(v value) bool {
	return normalise(v.get("registrytype").str()) == RegistryMCPB && sha256Hex.MatchString(v.get("filesha256").str()) && v.get("identifier").str() != ""
}

func argumentsOf(list value) (all []Input, ok bool) {
	for _, v := range list.items() {
		if v.isString() {
			v = objectValue(stringValue("value", v.text))
		}
		name := v.get("name").str()
		argument := inputOf(cmp.Or(v.get("type").str(), Positional), cmp.Or(name, v.get("valuehint").str()), v)
		argument.Name = name
		switch {
		case !v.isObject(), v.get("value").children != nil:
			return nil, false
		case argument.Type == Positional && argument.Value == "":
			argument.ValueHint = cmp.Or(argument.ValueHint, name, "value") // the format wants one or the other
		case argument.Type != Positional && (argument.Type != Named || name == ""):
			return nil, false
		}
		all = append(all, argument)
	}
	return all, true
}

func packageTransportOf(v value) (PackageTransport, bool) {
	if !v.exists() {
		return PackageTransport{Type: TransportStdio}, true
	}
	t := PackageTransport{Type: cmp.Or(v.str(), v.get("type").str()), URL: v.get("url").str()}
	for _, item := range v.get("headers").items() {
		name := item.get("name").str()
		if name == "" {
			return t, false
		}
		header := inputOf("", name, item)
		header.Name = name
		t.Headers = append(t.Headers, header)
	}
	return t, t.Type == TransportStdio || (t.Type == TransportStreamable || t.Type == TransportSSE) && t.URL != ""
}

// isPlain reports whether the package is run as it comes, from its public registry.
func (m Manifest) isPlain() bool {
	return m.RegistryBaseURL == "" && len(m.RuntimeArguments)+len(m.PackageArguments) == 0 && m.Transport.Type == TransportStdio
}
