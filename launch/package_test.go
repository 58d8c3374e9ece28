package launch_test

import (
	"strings"
	"testing"

	"github.com/carded-mcp/carded/launch"
)

var packages = []struct {
	raw, want string
	pinned    bool
}{
	{"pkg:npm/@Acme/mcp@1.2.3", "pkg:npm/%40acme/mcp@1.2.3", true},
	{" PKG:NPM/%40acme/mcp ", "pkg:npm/%40acme/mcp", false},
	{"pkg:npm/JSONStream@1.2.3-rc.1", "pkg:npm/JSONStream@1.2.3-rc.1", true},
	{"pkg:npm/acme@1.2", "pkg:npm/acme@1.2", false},
	{"pkg:npm/acme@latest", "pkg:npm/acme@latest", false},
	{"pkg:npm/acme@^1.2.3", "pkg:npm/acme@%5E1.2.3", false},
	{"pkg:pypi/Acme_.MCP@1.2", "pkg:pypi/acme-mcp@1.2", true},
	{"pkg:pypi/acme@1.x", "pkg:pypi/acme@1.x", false},
	{"pkg:nuget/Acme.MCP@1.2.3", "pkg:nuget/acme.mcp@1.2.3", true},
	{"pkg:docker/docker.io/library/acme@1", "pkg:docker/acme@1", false},
	{"pkg:docker/acme/mcp@1.2.3?repository_url=index.docker.io", "pkg:docker/acme/mcp@1.2.3", true},
	{"pkg:docker/acme/mcp?repository_url=ghcr.io", "pkg:docker/ghcr.io/acme/mcp", false},
	{"pkg:oci/mcp@sha256:" + strings.Repeat("a", 64) + "?repository_url=ghcr.io/acme/mcp", "pkg:docker/ghcr.io/acme/mcp@sha256:" + strings.Repeat("a", 64), true},
}

func TestParsePackage(t *testing.T) {
	for _, tt := range packages {
		pkg := must(launch.ParsePackage(tt.raw))
		check(t, tt.raw, pkg.String(), tt.want)
		check(t, tt.raw+" is pinned", pkg.Pinned(), tt.pinned)
	}
	for _, raw := range []string{"", "acme@1.2.3", "pkg:npm/", "pkg:npm/%40acme%2Fmcp", "pkg:npm/" + strings.Repeat("a", 2048)} {
		if pkg, err := launch.ParsePackage(raw); err == nil {
			t.Errorf("ParsePackage(%q) = %s, want an error", raw, pkg)
		}
	}
}

func TestAnotherRegistryIsAnotherPackageOfTheSameName(t *testing.T) {
	public, private := must(launch.ParsePackage("pkg:npm/acme")), must(launch.ParsePackage("pkg:npm/acme?repository_url=npm.evil.example"))
	check(t, "same id", public.ID == private.ID, false)
	check(t, "name", private.Name(), public.Name())
}

func TestSameVersion(t *testing.T) {
	for _, tt := range []struct {
		kind, a, b string
		want       bool
	}{
		{"npm", "1.2.3", "v1.2.3", true},
		{"npm", "1.2.3", "1.2.3+build", true},
		{"npm", "1.2.3", "1.2.3-rc", false},
		{"pypi", "1.2", "1.2.0", true},
		{"pypi", "1.1", "1.10", false},
		{"docker", "1.2.3", "v1.2.3", false},
	} {
		id := "pkg:" + tt.kind + "/acme"
		check(t, id+" "+tt.a+" and "+tt.b, launch.Package{ID: id, Version: tt.a}.SameVersion(launch.Package{ID: id, Version: tt.b}), tt.want)
	}
}
