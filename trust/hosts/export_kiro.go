package hosts

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/directory"
)

// kiroEntry has exactly one remote or one package.
type kiroEntry struct {
	Name        string        `json:"name"`
	Description string        `json:"description"`
	Version     string        `json:"version"`
	Remotes     []kiroRemote  `json:"remotes,omitempty"`
	Packages    []kiroPackage `json:"packages,omitempty"`
}

type kiroRemote struct {
	Type string `json:"type"`
	URL  string `json:"url"`
}

type kiroPackage struct {
	RegistryType         string                `json:"registryType"`
	RegistryBaseURL      string                `json:"registryBaseUrl,omitempty"`
	Identifier           string                `json:"identifier"`
	Version              string                `json:"version,omitempty"`
	RuntimeArguments     []card.Input          `json:"runtimeArguments,omitempty"`
	PackageArguments     []card.Input          `json:"packageArguments,omitempty"`
	EnvironmentVariables []card.Input          `json:"environmentVariables,omitempty"`
	Transport            card.PackageTransport `json:"transport"`
}

var errKiroInput = errors.New("the host cannot ask its user for an argument or for part of a value")

func writeKiro(w *writer) ([]byte, error) {
	if w.guarded != nil {
		w.note("Kiro lists addresses and packages, so it cannot make the guard compulsory. This is its usual list, which has no wrapped entry.")
	}
	if w.Monitor {
		w.note("The policy only monitors, but Kiro runs nothing that its list lacks. Give it the list once the policy is enforced.")
	}
	var servers []map[string]kiroEntry
	w.each(manifestsOf, func(it item) error {
		server, err := kiroEntryOf(it)
		if err == nil {
			servers = append(servers, map[string]kiroEntry{"server": server})
		}
		return err
	})
	return encode(JSON, map[string][]map[string]kiroEntry{"servers": servers})
}

func manifestsOf(l trust.ExportedLaunch) (all []candidate) {
	if l.NoManifest != nil {
		return []candidate{{locator: l.Key, err: l.NoManifest}}
	}
	for i := range l.Manifests {
		all = append(all, candidate{item: item{manifest: &l.Manifests[i]}, locator: l.Key})
	}
	return all
}

func kiroEntryOf(it item) (kiroEntry, error) {
	// The publisher's blurb is not part of what was approved, so the name stands in.
	server := kiroEntry{Name: it.Name, Description: it.Name, Version: "0.0.0"}
	if label := directory.VersionOf(it.label); plainForKiro(label) {
		server.Version = label
	}
	if it.manifest == nil {
		kind := directory.RemoteType(it.Endpoint)
		if kind == "" {
			return server, errors.New("the host does not speak its transport")
		}
		server.Remotes = []kiroRemote{{kind, it.Endpoint.URL}}
		return server, nil
	}
	pkg, err := kiroPackageOf(it.manifest)
	// Kiro installs the version of the server, so that must be the package's.
	server.Version, server.Packages = cmp.Or(pkg.Version, server.Version), []kiroPackage{pkg}
	return server, err
}

func kiroPackageOf(m *card.Manifest) (pkg kiroPackage, err error) {
	switch {
	case !slices.Contains([]string{card.RegistryNPM, card.RegistryPyPI, card.RegistryOCI}, m.RegistryType):
		return pkg, errors.New("the host's format cannot name this package exactly")
	case m.Transport.Type != card.TransportStdio:
		return pkg, errors.New("the host talks to a package only over stdio")
	case m.FileSHA256 != "":
		return pkg, errors.New("the host does not check the hash of a package")
	case !plainForKiro(m.Identifier) || !plainForKiro(m.Version) || !plainForKiro(m.RegistryBaseURL):
		return pkg, errNotLiteral
	case m.Version == "" && m.RegistryType != card.RegistryOCI:
		return pkg, errors.New("the host needs the package's version")
	}
	pkg = kiroPackage{RegistryType: m.RegistryType, RegistryBaseURL: m.RegistryBaseURL, Identifier: m.Identifier, Version: m.Version, Transport: m.Transport}
	options := slices.Clone(m.RuntimeArguments)
	for _, variable := range m.EnvironmentVariables {
		value, err := kiroValue(variable)
		if err != nil {
			return pkg, err
		}
		if value != "" { // Kiro's manual has it read the value, and Amazon Q's source the default
			pkg.EnvironmentVariables = append(pkg.EnvironmentVariables, card.Input{Name: variable.Name, Value: value, Default: value})
		}
		if m.RegistryType == card.RegistryOCI { // or the variable would reach only docker itself
			options = append(options, card.Input{Type: card.Named, Name: "-e", Value: variable.Name})
		}
	}
	if pkg.RuntimeArguments, err = kiroArguments(options); err != nil {
		return pkg, err
	}
	pkg.PackageArguments, err = kiroArguments(m.PackageArguments)
	return pkg, err
}

// kiroArguments writes each word as a positional argument, since Kiro has no other kind.
func kiroArguments(arguments []card.Input) (all []card.Input, err error) {
	for _, argument := range arguments {
		value, err := kiroValue(argument)
		switch {
		case err != nil:
			return nil, err
		case argument.IsOptional():
			continue
		case value == "" && !argument.IsFlag():
			return nil, errKiroInput
		case argument.Type == card.Named:
			all = append(all, card.Input{Type: card.Positional, Value: argument.Name})
		}
		if value != "" {
			all = append(all, card.Input{Type: card.Positional, Value: value})
		}
	}
	return all, nil
}

// kiroValue returns the value that an input has unless a user gives one, or "".
func kiroValue(in card.Input) (string, error) {
	value := cmp.Or(in.Value, in.Default)
	switch {
	case in.Variables != nil:
		return "", errKiroInput
	case !isLiteral(in.Name) || !isLiteral(value):
		return "", errNotLiteral
	}
	return value, nil
}

// plainForKiro also keeps out its {variables}, and what a launcher takes for an option.
func plainForKiro(text string) bool {
	return isLiteral(text) && !strings.ContainsAny(text, "{} ") && !strings.HasPrefix(text, "-")
}
