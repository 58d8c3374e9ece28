package advisories

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card/advisory"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/osvtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestWhichReleasesARecordNames(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ ecosystem, versions, events, named, spared string }{
		{"npm", "1.0.16", "", "1.0.16 v1.0.16 1.0.16+x", "1.0.1 1.0.160 1.0.16-rc.1"},
		{"npm", "", "introduced=0", "0.0.0-a 0.0.1 99.0.0", ""},
		{"npm", "", "introduced=1.2.0 fixed=1.10.0", "1.2.0 1.9.9 1.3.0-rc.1 1.10.0-rc.1", "1.1.9 1.2.0-rc.1 1.10.0"},
		{"npm", "", "introduced=0 last_affected=2.0.0", "1.0.0 2.0.0", "2.0.1"},
		{"npm", "", "last_affected=2.0.0 introduced=2.0.0", "2.0.0", "1.9.9 2.0.1"},
		{"npm", "", "fixed=3.1.0 introduced=3.0.0 fixed=1.1.0 introduced=1.0.0", "1.0.5 3.0.5", "0.9.0 1.1.0 2.0.0 3.1.0"},
		{"npm", "", "introduced=1.0.0 fixed=2.0.0 introduced=2.0.0 fixed=3.0.0", "1.0.0 2.0.0", "3.0.0"},
		{"npm", "0.1.0", "introduced=1.0.0 limit=*", "0.1.0 5.0.0", "0.2.0"},
		{"npm", "", "introduced=1.0 fixed=2", "1.0.0 1.9.0", "0.9.0 2.0.0"},
		{"PyPI", "1.0 2.0rc1", "", "1.0.0 1 2.0RC1", "1.0.1 2.0"},
		{"PyPI", "", "introduced=1.0 fixed=2.0", "1.0.post1 1.10 2.0rc1 2.0.dev1", "1.0a1 2.0 2.0.0 2025.1"},
	} {
		record, err := readRecord(osvtest.Record{ID: "X-1", Ecosystem: tt.ecosystem, Name: "p", Versions: strings.Fields(tt.versions), Range: tt.events}.JSON())
		if err != nil {
			t.Errorf("%+v: %v", tt, err)
		}
		name := "pkg:" + strings.ToLower(tt.ecosystem) + "/p"
		for version := range strings.FieldsSeq(tt.named + " " + tt.spared) {
			if got := record.Packages[name].Holds(launch.Package{ID: name, Version: version}); got != slices.Contains(strings.Fields(tt.named), version) {
				t.Errorf("%s %s: holds %s is %t", tt.versions, tt.events, version, got)
			}
		}
	}
}

func TestWhichPackageARecordNames(t *testing.T) {
	t.Parallel()
	for named, want := range map[string]string{
		`"ecosystem":"npm","name":"@acme/mcp"`:                      "pkg:npm/%40acme/mcp",
		`"ecosystem":"npm","name":"JSONStream"`:                     "pkg:npm/JSONStream",
		`"ecosystem":"PyPI","name":"Acme_.MCP"`:                     "pkg:pypi/acme-mcp",
		`"ecosystem":"pypi","name":"acme","purl":"pkg:pypi/acme"`:   "pkg:pypi/acme",
		`"purl":"pkg:npm/%40acme/mcp"`:                              "pkg:npm/%40acme/mcp",
		`"purl":"pkg:oci/mcp?repository_url=ghcr.io/acme/mcp"`:      "pkg:docker/ghcr.io/acme/mcp",
		`"ecosystem":"Debian:12","name":"p","purl":"pkg:deb/deb/p"`: "",
	} {
		record := must(readRecord(fmt.Appendf(nil, `{"id":"X-1","affected":[{"package":{%s},"versions":["1.0.0"]}]}`, named)))
		if _, found := record.Packages[want]; found != (want != "") || len(record.Packages) > 1 || want == "" && len(record.Packages) > 0 {
			t.Errorf("%s: got %v, want %q", named, record.Packages, want)
		}
	}
}

func TestSeverity(t *testing.T) {
	t.Parallel()
	vector := func(kind, score string) string { return `"severity":[{"type":"` + kind + `","score":"` + score + `"}]` }
	for members, want := range map[string]advisory.Severity{
		`"summary":"none given"`:                                                                                      advisory.Unknown,
		`"database_specific":{"severity":"MEDIUM"}`:                                                                   advisory.Moderate,
		`"database_specific":{"severity":null}`:                                                                       advisory.Unknown,
		`"aliases":["CVE-1","MAL-1"]`:                                                                                 advisory.Critical,
		`"affected":[{"ecosystem_specific":{"severity":"Low"}}]`:                                                      advisory.Low,
		vector("CVSS_V3", "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"):                                             advisory.Critical,
		vector("CVSS_V3", "CVSS:3.0/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N"):                                             advisory.Moderate,
		vector("CVSS_V4", "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:N/VA:N/SC:N/SI:N/SA:N"):                          advisory.High,
		vector("CVSS_V2", "AV:N/AC:L/Au:N/C:P/I:P/A:P"):                                                               advisory.High,
		vector("CVSS_V9", "CVSS:9.0/AV:N"):                                                                            advisory.Unknown,
		vector("CVSS_V3", "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N") + `,"database_specific":{"severity":"LOW"}`: advisory.High,
	} {
		if got := must(readRecord([]byte(`{"id":"X-1","modified":"2026-01-01T00:00:00Z",` + members + `}`))).Severity; got != want {
			t.Errorf("%s: got %s, want %s", members, got, want)
		}
	}
}

func TestABadRangeLeavesTheRestOfItsRecord(t *testing.T) {
	t.Parallel()
	record, err := readRecord(osvtest.Record{ID: "MAL-1", Summary: "a\x00\x1b[2J\nb", Name: "p", Versions: []string{"1.0.0"}, Range: "introduced=soon"}.JSON())
	if err == nil || !record.Partial || !record.Malware || len(record.Packages["pkg:npm/p"].Versions) != 1 || strings.ContainsAny(record.Summary, "\x00\x1b\n") {
		t.Errorf("got %+v, %v", record, err)
	}
}

func TestADamagedReportOfMalwareStillCounts(t *testing.T) {
	t.Parallel()
	const named = `"versions":["1.0.1"]`
	for _, tt := range []struct {
		times, releases       string
		holds, unclear, noted bool
	}{
		{`"withdrawn":"",`, named, true, false, true},
		{`"modified":"2026-09-25",`, named, true, false, true},
		{`"withdrawn":"0001-01-01T00:00:00Z",`, named, true, false, false},
		{`"withdrawn":"2999-01-01T00:00:00Z",`, named, true, false, true},
		{"", `"ranges":[{"type":"SEMVER","events":[{"introduced":"1.0.1"},{"fixed":""}]}]`, true, false, false},
		{"", `"ranges":[{"type":"SEMVER","events":[{"introduced":"1.0.1"},{"fixed":"soon"}]}]`, false, true, true},
		{"", `"versions":["*"]`, false, true, true},
		{"", `"versions":[]`, false, true, true},
	} {
		record, err := readRecord(fmt.Appendf(nil, `{"id":"MAL-1",%s"affected":[{"package":{"ecosystem":"npm","name":"p"},%s}]}`, tt.times, tt.releases))
		affected := record.Packages["pkg:npm/p"]
		if affected.Holds(launch.Package{ID: "pkg:npm/p", Version: "1.0.1"}) != tt.holds || affected.Unclear != tt.unclear || (err != nil) != tt.noted {
			t.Errorf("%+v: got %+v, %v", tt, record, err)
		}
	}
}
