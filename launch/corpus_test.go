package launch_test

import (
	"strings"
	"testing"

	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/configtest"
)

func TestRealEntriesAreIdentified(t *testing.T) {
	packages := 0
	for _, entry := range configtest.Entries(t) {
		what := entry.File + " " + entry.Name
		l := new(launch.Read(entry.Command.WithBareNames(launch.IsAbsolute)))
		if entry.Package == "" {
			check(t, what+" downloads", l.Kind == launch.KindPackage || l.Unpinned, false)
			continue
		}
		packages++
		purl := map[string]string{"npx": "npm/", "uvx": "pypi/", "docker": "docker/"}[entry.Kind] + entry.Package
		want := pkg(strings.Replace(purl, "npm/smithery:", "smithery/", 1))
		want.Version = entry.Version
		check(t, what, l.Package, want)
		check(t, what+" is unpinned", l.Unpinned, !want.Pinned())
		check(t, what+" has a shape", l.Shape() != nil, true)
		checkShape(t, l)
		checkPin(t, l)
		check(t, what+" once redacted", miss(must(launch.NewRule(launch.Redact(l.Command), launch.Terms{})), l), "")
	}
	if packages == 0 {
		t.Error("no entry has a package")
	}
	t.Logf("%d package entries", packages)
}
