package launch_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/launch"
)

func TestFits(t *testing.T) {
	for _, tt := range []struct {
		id, asked, release string
		want               bool
	}{
		{"npm/p", "", "1.2.3", true},
		{"npm/p", "latest", "1.2.3-rc.1", true},
		{"npm/p", "next", "1.2.3", true},
		{"npm/p", "^1.2", "1.9.0", true},
		{"npm/p", "^1.2", "2.0.0", false},
		{"npm/p", "^1.2", "1.9.0-rc.1", false},
		{"npm/p", "1.2", "1.2.9", true},
		{"npm/p", "1", "2.0.0", false},
		{"npm/p", "<1 || >=3", "3.0.0", true},
		{"npm/p", "v1.2.3", "1.2.3", true},
		{"npm/p", "1.2.3", "1.2.4", false},
		{"npm/p", "", "latest", false},
		{"pypi/p", "latest", "1.2", true},
		{"pypi/p", ">=1,<2", "1.5", true},
		{"pypi/p", "~=1.2", "2.0", false},
		{"pypi/p", "==1.*", "1.5", true},
		{"pypi/p", "1.2", "1.2.0", true},
		{"pypi/p", "1.2", "1.2.1", false},
		{"docker/p", "alpine", digest, true},
		{"docker/p", "1", digest, true},
		{"docker/p", "v1", "1.2.3", true},
		{"docker/p", "1", "10.2.3", false},
		{"docker/p", "1.2.3", digest, false},
		{"github/a/b", "main", commit, true},
		{"github/a/b", commit[:8], commit, true},
		{"github/a/b", "fedcba98", commit, false},
		{"smithery/p", "", "1.2.3", false},
	} {
		id := "pkg:" + tt.id
		check(t, tt.id+" "+tt.asked+" and "+tt.release, launch.Package{ID: id, Version: tt.asked}.Fits(launch.Package{ID: id, Version: tt.release}), tt.want)
	}
	check(t, "another package", pkg("npm/p").Fits(pkg("npm/q@1.2.3")), false)
}

func TestCompare(t *testing.T) {
	for id, ascending := range map[string]string{
		"pkg:npm/p":    "1.0.0-rc.2 1.0.0-rc.10 9.0.0-beta 0.9.0 0.10.0 2025.1.14",
		"pkg:pypi/p":   "1.0.dev1 1.0a1 9.0rc1 0.9 0.10 0.10.post1 1.0",
		"pkg:docker/p": "2.0.0-rc1 v1.9.0 1.10.0",
	} {
		versions := strings.Fields(ascending)
		for i, a := range versions {
			for j, b := range versions {
				check(t, id+" "+a+" and "+b, launch.Compare(launch.Package{ID: id, Version: a}, launch.Package{ID: id, Version: b}), cmp.Compare(i, j))
			}
		}
	}
	for a, b := range map[string]string{"docker/p@" + digest: "docker/p@1.2.3", "github/a/b@" + commit: "github/a/b@" + strings.Repeat("1", 40), "npm/p@latest": "npm/p@1.2.3"} {
		check(t, a+" and "+b, launch.Compare(pkg(a), pkg(b)), 0)
	}
}
