package hosts

import (
	"errors"
	"slices"
	"strings"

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
	RegistryType string `json:"registryType"`
	Identifier   string `json:"identifier"`
	Version      string `json:"version,omitempty"`
	Transport    struct {
		Type string `json:"type"`
	} `json:"transport"`
}

func writeKiro(w *writer) ([]byte, error) {
	var servers []map[string]kiroEntry
	w.each(func(it item) error {
		server, err := kiroEntryOf(it)
		if err == nil {
			servers = append(servers, map[string]kiroEntry{"server": server})
		}
		return err
	})
	return encode(JSON, map[string][]map[string]kiroEntry{"servers": servers})
}

func kiroEntryOf(it item) (kiroEntry, error) {
	// The publisher's blurb is not part of what was approved, so the name stands in.
	server := kiroEntry{Name: it.Name, Description: it.Name, Version: "0.0.0"}
	if label := (directory.Entry{Export: *it.of}).Version(); plainForKiro(label) {
		server.Version = label
	}
	if it.Command != nil {
		return server, errors.New("the host lists packages, not commands: approve the package")
	}
	if it.purl == "" {
		kind := directory.RemoteType(it.Endpoint)
		if kind == "" {
			return server, errors.New("the host does not speak its transport")
		}
		server.Remotes = []kiroRemote{{kind, it.Endpoint.URL}}
		return server, nil
	}
	pkg, exact := directory.PackageOf(it.purl)
	switch {
	case !exact || !slices.Contains([]string{"npm", "pypi", "oci"}, pkg.RegistryType):
		return server, errors.New("the host's format cannot name this package exactly")
	case !plainForKiro(pkg.Identifier) || !plainForKiro(pkg.Version):
		return server, errNotLiteral
	}
	listed := kiroPackage{RegistryType: pkg.RegistryType, Identifier: pkg.Identifier}
	listed.Transport.Type = stdio
	if pkg.RegistryType != "oci" {
		// Kiro installs the version of the server, so that must be the package's.
		if pkg.Version == "" {
			return server, errors.New("the host needs the package's version")
		}
		server.Version, listed.Version = pkg.Version, pkg.Version
	}
	server.Packages = []kiroPackage{listed}
	return server, nil
}

// plainForKiro also keeps out its {variables}, and what a launcher takes for an option.
func plainForKiro(text string) bool {
	return isLiteral(text) && !strings.ContainsAny(text, "{} ") && !strings.HasPrefix(text, "-")
}
