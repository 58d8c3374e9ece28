package trust_test

import (
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

// probedRelease is a signed release with one tool and one dependency, published four days ago.
func probedRelease(version string) manifest {
	m := commandManifest(launch.Command{"npx", "-y", "files@" + version, "/srv"})
	m.live = `"tools":{"whole":true,"items":[{"name":"read"}]}`
	m.release = card.Release{
		Package: "pkg:npm/files@" + version, Content: []card.File{{Digest: "sha512:" + version}}, Provenance: release,
		Dependencies: []card.Dependency{{Name: "zod", Range: version}}, PublishedAt: now.Add(-96 * time.Hour),
	}
	return m
}

func TestAReleaseIsApprovedByItselfOnlyIfNothingButItsVersionGrew(t *testing.T) {
	t.Parallel()
	stranger := release
	stranger.Subject = "other@acme.example"
	for name, tt := range map[string]struct {
		version string
		edit    func(*manifest)
		// want is "ripe", "waits", or a part of the obstacle.
		want string
	}{
		"a patch":         {want: "ripe"},
		"a major version": {version: "2.0.0", want: "ripe"},
		"a tool less":     {edit: func(m *manifest) { m.live = `"tools":{"whole":true}` }, want: "ripe"},
		"too young":       {edit: func(m *manifest) { m.release.PublishedAt = now.Add(-71 * time.Hour) }, want: "waits"},
		"not probed":      {edit: func(m *manifest) { m.live = "" }, want: "waits"},

		"an older one":           {version: "0.9.0", want: "newer release"},
		"a prerelease":           {version: "1.1.0-rc.1", want: "newer release"},
		"other arguments":        {edit: func(m *manifest) { m.launch = commandManifest(launch.Command{"npx", "-y", "files@1.0.1", "/"}).launch }, want: "newer release"},
		"a new tool":             {edit: func(m *manifest) { m.live = `"tools":{"whole":true,"items":[{"name":"read"},{"name":"send"}]}` }, want: "gains the tool"},
		"an unreadable list":     {edit: func(m *manifest) { m.live = `"tools":{"unreadable":true}` }, want: "cannot be read"},
		"an install script":      {edit: func(m *manifest) { m.release.Scripts = map[string]string{"postinstall": "a"} }, want: "install script"},
		"a new dependency":       {edit: func(m *manifest) { m.release.Dependencies[0].Name = "z0d" }, want: "dependency"},
		"a scripted dependency":  {edit: func(m *manifest) { m.release.Dependencies[0].Scripted = true }, want: "install script"},
		"a new program":          {edit: func(m *manifest) { m.release.Programs = []string{"node"} }, want: "program"},
		"no provenance":          {edit: func(m *manifest) { m.release.Provenance = card.Signature{} }, want: "no valid provenance"},
		"another trusted signer": {edit: func(m *manifest) { m.release.Provenance = stranger }, want: "now signed by"},
		"deprecated":             {edit: func(m *manifest) { m.release.Deprecated = "broken" }, want: "deprecated"},
		"no date":                {edit: func(m *manifest) { m.release.PublishedAt = time.Time{} }, want: "when it was published"},
	} {
		if tt.version == "" {
			tt.version = "1.0.1"
		}
		next := probedRelease(tt.version)
		if tt.edit != nil {
			tt.edit(&next)
		}
		l := list(1, probedRelease("1.0.0")).with(func(s *trust.Server) { s.Origin, s.Source = "", trust.SourceAdmin }).approve().becomes(next)
		c := catalogOf(l)
		c.SetPolicy(org, &trust.Policy{AutoApprove: []trust.SignerPattern{{Issuer: release.Issuer, Subject: "*@acme.example"}}})
		s := c.Server(l.ID)
		got := c.Upgrade(org, s, s.Baseline(org), now)
		state := map[bool]string{true: "waits", false: got.Obstacle}[got.Automatic]
		if c.MayAutoApprove(org, s, s.Baseline(org), now) {
			state = "ripe"
			_, coverage, ok := trust.Candidate{Server: s, Facts: l.content.Facts, Baseline: s.Baseline(org), Approved: l.approved.Facts}.AutoApproval(now)
			if !ok || len(coverage.Earlier) != 1 || len(coverage.Launches) != 1 {
				t.Errorf("%s: the approval would be %+v", name, coverage)
			}
		}
		if !strings.Contains(state, tt.want) {
			t.Errorf("%s: got %q, want %q", name, state, tt.want)
		}
		expect(t, c.Decide(org, byCommand("npx files@1.0.0 /srv"), now), "allow approved")
	}
}
