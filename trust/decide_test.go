package trust_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

func TestDecisionOrder(t *testing.T) {
	t.Parallel()
	approved := func() *listing { return list(1, manifest{}).approve() }
	stale := func(s *trust.Server) { s.SeenAt = now.Add(-trust.DefaultMaxAge - time.Second) }
	invalid := manifest{signature: card.Signature{Status: card.Invalid}}
	for name, tt := range map[string]struct {
		listing *listing
		revoked bool
		want    string
		// tools says that the approved tools, and no others, are allowed.
		tools bool
	}{
		"approved":               {listing: approved(), want: "allow approved", tools: true},
		"narrowed":               {listing: list(1, manifest{scopes: "read write"}).approve().becomes(manifest{}), want: "allow approved", tools: true},
		"tools unknown":          {listing: approved().with(func(s *trust.Server) { s.ToolsKnown = false }), want: "allow approved tools_unknown", tools: true},
		"at the age limit":       {listing: approved().with(func(s *trust.Server) { s.SeenAt = now.Add(-trust.DefaultMaxAge) }), want: "allow approved", tools: true},
		"new tool":               {listing: approved().becomes(manifest{tools: "search delete"}), want: "review expanded", tools: true},
		"new scope":              {listing: approved().becomes(manifest{scopes: "read write"}), want: "review expanded"},
		"new tool and scope":     {listing: approved().becomes(manifest{tools: "search delete", scopes: "read write"}), want: "review expanded"},
		"new tool and stale":     {listing: approved().becomes(manifest{tools: "search delete"}).with(stale), want: "review expanded stale"},
		"stale":                  {listing: approved().with(stale), want: "review stale"},
		"delisted":               {listing: approved().with(func(s *trust.Server) { s.Delisted = true }), want: "review delisted"},
		"never approved":         {listing: list(1, manifest{}), want: "review not_approved"},
		"validly signed":         {listing: list(1, manifest{signature: release}), want: "review not_approved"},
		"invalid, unapproved":    {listing: list(1, invalid), want: "deny invalid_signature"},
		"invalid, approved":      {listing: list(1, invalid).approve(), want: "deny invalid_signature"},
		"unknown":                {listing: list(1, manifest{url: origin + "/other"}).approve(), want: "deny unknown"},
		"private to another":     {listing: list(1, manifest{}).with(func(s *trust.Server) { s.Owner = otherOrg }), want: "deny unknown"},
		"revoked before unknown": {listing: list(1, manifest{url: origin + "/other"}), revoked: true, want: "deny revoked"},
		"revoked before invalid": {listing: list(1, invalid), revoked: true, want: "deny revoked"},
		"revoked before allow":   {listing: approved(), revoked: true, want: "deny revoked"},
	} {
		t.Run(name, func(t *testing.T) {
			c := catalogOf(tt.listing)
			if tt.revoked {
				c.PutRevocation(&trust.Revocation{Target: trust.Target{Endpoint: endpoint}})
			}
			d := c.Decide(org, byURL(endpoint), now)
			expect(t, d, tt.want)
			var want trust.Definitions
			if tt.tools {
				want = trust.NewCoverage(manifest{}.server(), nil, trust.Terms{}).AllowedTools
			}
			if !slices.Equal(d.AllowedTools, want) {
				t.Errorf("allowed tools = %v, want %v", d.AllowedTools, want)
			}
		})
	}
}

func TestOneAddressOneAnswer(t *testing.T) {
	t.Parallel()
	const listed = "https://bücher.acme.example/mcp"
	allowing, revoking := catalogOf(list(1, manifest{url: listed}).approve()), catalogOf()
	revoking.PutRevocation(&trust.Revocation{Target: must(trust.Target{Endpoint: listed + "?key=secret"}.Canonical())})
	const allow, revoked, unknown = "allow approved", "deny revoked", "deny unknown"
	for _, tt := range []struct{ url, approved, revoked string }{
		{listed, allow, revoked},
		{"HTTPS://BÜCHER.Acme.Example/mcp", allow, revoked},
		{"https://xn--bcher-kva.acme.example.:443/mcp/", allow, revoked},
		{"https://bücher.acme.example/a/.././%6Dcp#top", allow, revoked},
		{"https://user:password@bücher.acme.example/mcp", allow, revoked},
		{"http://bücher.acme.example/mcp", unknown, revoked},
		{listed + "?admin=1", "review value_not_approved", revoked},
		{"https://bücher.acme.example/MCP", unknown, unknown},
		{"https://bücher.acme.example:8443/mcp", unknown, unknown},
		{"https://bücher.acme.example@evil.example/mcp", unknown, unknown},
		{listed + "/more", unknown, unknown},
	} {
		t.Run(tt.url, func(t *testing.T) {
			expect(t, allowing.Decide(org, byURL(tt.url), now), tt.approved)
			expect(t, revoking.Decide(org, byURL(tt.url), now), tt.revoked)
		})
	}
}

func TestValues(t *testing.T) {
	t.Parallel()
	const allow, refuse = "allow approved", "review value_not_approved"
	for name, tt := range map[string]struct{ listed, value, asked, want string }{
		"no values":               {"https://{x}.acme.example/mcp", "", "https://eu.acme.example/mcp", refuse},
		"named host":              {"https://{x}.acme.example/mcp", "EU", "https://eu.acme.example/mcp", allow},
		"other host":              {"https://{x}.acme.example/mcp", "eu", "https://us.acme.example/mcp", refuse},
		"any host":                {"https://{x}.acme.example/mcp", "any", "https://us.acme.example/mcp", allow},
		"any is one label":        {"https://{x}.acme.example/mcp", "any", "https://a.b.acme.example/mcp", "deny unknown"},
		"any is never the domain": {"https://{x}/mcp", "any", "https://evil.example/mcp", refuse},
		"nor the whole site":      {"{x}/mcp", "any", "https://evil.example/mcp", refuse},
		"named domain":            {"https://{x}/mcp", "ours.example", "https://ours.example/mcp", allow},
		"case in a path":          {origin + "/{x}/mcp", "team", origin + "/Team/mcp", refuse},
		"any is no escaped slash": {origin + "/{x}/mcp", "any", origin + "/..%2Fadmin/mcp", refuse},
		"named parameter":         {endpoint, "1", endpoint + "?x=1", allow},
		"repeated parameter":      {endpoint, "1", endpoint + "?x=1&x=2", refuse},
		"other parameter":         {endpoint, "any", endpoint + "?x=1&y=1", refuse},
		"variable parameter":      {endpoint + "?key={x}", "any", endpoint + "?key=secret", allow},
		"fixed parameter":         {endpoint + "?readonly=1", "", endpoint + "?readonly=1", allow},
		"fixed parameter dropped": {endpoint + "?readonly=1", "", endpoint, "deny unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			var terms trust.Terms
			if tt.value != "" {
				terms.Values = map[string][]string{"x": {tt.value}}
			}
			expect(t, catalogOf(list(1, manifest{url: tt.listed}).approveWith(terms)).Decide(org, byURL(tt.asked), now), tt.want)
		})
	}
}

func npm(version string) manifest {
	return manifest{launch: `"packages":[{"registryType":"npm","identifier":"@acme/mcp","version":"` + version + `"}]`}
}

func npx(spec string) manifest {
	return manifest{launch: `"command":"npx","args":["-y","` + spec + `"]`}
}

func TestLocalServers(t *testing.T) {
	t.Parallel()
	const purl = "pkg:npm/@acme/mcp"
	loose := trust.Terms{AllowUnpinned: true}
	bridge := launch.Command{"sh", "-c", "npx mcp-remote@1.0.0 " + endpoint}
	for name, tt := range map[string]struct {
		listing *listing
		asked   trust.Question
		want    string
	}{
		"package":                    {list(1, npm("1.2.3")).approve(), byPackage(purl + "@1.2.3"), "allow approved"},
		"package only listed":        {list(1, npm("1.2.3")), byPackage(purl + "@1.2.3"), "deny unknown"},
		"other version":              {list(1, npm("1.2.3")).approveWith(loose), byPackage(purl + "@1.2.4"), "review not_approved"},
		"new version":                {list(1, npm("1.2.3")).approve().becomes(npm("1.2.4")), byPackage(purl + "@1.2.4"), "review expanded not_approved"},
		"other repository":           {list(1, npm("1.2.3")).approve(), byPackage(purl + "@1.2.3?repository_url=evil.example"), "deny unknown"},
		"asked unpinned":             {list(1, npm("1.2.3")).approve(), byPackage(purl), "review unpinned"},
		"listed unpinned":            {list(1, npm("latest")).approve(), byPackage(purl + "@1.2.3"), "review unpinned"},
		"unpinned accepted":          {list(1, npm("latest")).approveWith(loose), byPackage(purl), "allow approved"},
		"command":                    {list(1, npx("acme@1.2.3")).approve(), byCommand(`["npx","-y","acme@1.2.3"]`), "allow approved"},
		"command with more words":    {list(1, npx("acme@1.2.3")).approve(), byCommand("npx -y acme@1.2.3 --root"), "deny unknown"},
		"bridge listed as a command": {list(1, commandManifest(bridge)).approve(), byCommand(bridge.String()), "allow approved"},
		"unpinned command":           {list(1, npx("acme")).approve(), byCommand("npx -y acme"), "review unpinned"},
		"unpinned command accepted":  {list(1, npx("acme")).approveWith(loose), byCommand("npx -y acme"), "allow approved"},
		"bridge":                     {list(1, manifest{}).approve(), byCommand("npx -y mcp-remote " + endpoint), "allow approved"},
		"bridge to elsewhere":        {list(1, manifest{}).approve(), byCommand("npx mcp-remote https://evil.example/mcp"), "deny unknown"},
		"bridge in name only":        {list(1, manifest{}).approve(), byCommand("npx -p evil mcp-remote " + endpoint), "deny unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			c := catalogOf(tt.listing)
			expect(t, c.Decide(org, tt.asked, now), tt.want)
			if d := c.Decide(otherOrg, tt.asked, now); d.Verdict == trust.Allow {
				t.Error("one organisation's approval holds for another")
			}
		})
	}
}

func TestCompetingListings(t *testing.T) {
	t.Parallel()
	unconfirmed := func(s *trust.Server) { s.Confirmed = nil }
	invalid := manifest{signature: card.Signature{Status: card.Invalid}}
	grown := manifest{scopes: "read write"}
	for name, tt := range map[string]struct {
		listings             []*listing
		want, server, others string
	}{
		"unconfirmed": {
			[]*listing{list(1, manifest{}).with(unconfirmed)}, "deny unknown", "", "deny unknown"},
		"unconfirmed, approved": {
			[]*listing{list(1, manifest{}).with(unconfirmed).approve()}, "allow approved", "srv_1", "deny unknown"},
		"unconfirmed cannot spoil": {
			[]*listing{list(1, invalid).with(unconfirmed), list(2, manifest{})}, "review not_approved", "srv_2", "review not_approved"},
		"later cannot displace": {
			[]*listing{list(1, manifest{}).approve(), list(2, invalid)}, "allow approved", "srv_1", "review not_approved"},
		"approved outranks older": {
			[]*listing{list(1, grown), list(2, manifest{}).approve()}, "allow approved", "srv_2", "review not_approved"},
		"strictest approved counts": {
			[]*listing{list(1, manifest{}).approve(), list(2, manifest{}).approve().becomes(grown)}, "review expanded", "srv_2", "review not_approved"},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 { // the order of loading must not matter
				c := catalogOf(tt.listings...)
				d := c.Decide(org, byURL(endpoint), now)
				expect(t, d, tt.want)
				if d.ServerID != tt.server {
					t.Errorf("judged %q, want %q", d.ServerID, tt.server)
				}
				expect(t, c.Decide(otherOrg, byURL(endpoint), now), tt.others)
				slices.Reverse(tt.listings)
			}
		})
	}
}

func TestReplacedServerLeavesItsAddress(t *testing.T) {
	t.Parallel()
	c := catalogOf(list(1, manifest{}).approve(), list(1, manifest{}).approve().becomes(manifest{url: origin + "/v2"}))
	expect(t, c.Decide(org, byURL(endpoint), now), "deny unknown")
	expect(t, c.Decide(org, byURL(origin+"/v2"), now), "review expanded")
}

func BenchmarkDecide(b *testing.B) {
	const servers = 20_000
	c := new(trust.Catalog)
	for i := range servers {
		c.PutServer(&list(i, manifest{url: fmt.Sprintf("https://s%d.acme.example/mcp", i)}).approve().Server)
		if i%20 == 0 {
			c.PutRevocation(&trust.Revocation{ID: fmt.Sprint(i), Target: trust.Target{Endpoint: fmt.Sprintf("https://s%d.acme.example/mcp", i)}})
		}
	}
	for i := range servers / 10 {
		c.PutServer(&list(servers+i, commandManifest(launch.Command{"npx", "-y", fmt.Sprintf("@acme/s%d@1.2.3", i), "{folder}"})).approve().Server)
	}
	for name, version := range map[string]string{"command": "1.2.3", "command to pin": "latest"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			line := "npx -y @acme/s7@" + version + " /home/me/docs"
			for b.Loop() {
				c.Decide(org, byCommand(line), now)
			}
		})
	}
	urls := map[string]string{"allow": "https://s7.acme.example/mcp", "revoked": "https://s20.acme.example/mcp", "unknown": endpoint}
	for _, name := range slices.Sorted(maps.Keys(urls)) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				c.Decide(org, byURL(urls[name]), now)
			}
		})
	}
}

func TestPackageIsDeniedWithOneThatItsSettingsDownload(t *testing.T) {
	t.Parallel()
	for _, arguments := range []string{`{"type":"named","name":"--package","value":"bad@2.0.0"}`, `{"type":"positional","value":"bad@2.0.0"}`} {
		c := catalogOf(list(1, manifest{launch: `"packages":[{"registryType":"npm","identifier":"p","version":"1.0.0","runtimeArguments":[` + arguments + `]}]`}).approve())
		expect(t, c.Decide(org, byPackage("pkg:npm/p@1.0.0"), now), "allow approved")
		c.PutRevocation(&trust.Revocation{ID: "rev_1", Target: trust.Target{Package: "pkg:npm/bad@2.0.0"}})
		expect(t, c.Decide(org, byPackage("pkg:npm/p@1.0.0"), now), "deny revoked")
	}
}

func TestPlaceholderInAScriptRunsNothing(t *testing.T) {
	t.Parallel()
	for _, shell := range [][]string{{"sh", "-c"}, {"bash", "-lc"}, {"powershell", "-Command"}, {"cmd", "/c"}} {
		script := func(value string) launch.Command {
			return append(slices.Clone(shell), "cd /srv && ./notes --password "+value)
		}
		c := catalogOf(list(1, commandManifest(script("{password}"))).approve())
		expect(t, c.Decide(org, must(trust.AboutCommand(script("hunter2"))), now), "allow approved")
		for _, value := range []string{"x;evil", "x --write", "$(evil)", "`evil`", "x|evil", "x&evil", "x\nevil", "x>f"} {
			if d := c.Decide(org, must(trust.AboutCommand(script(value))), now); d.Verdict == trust.Allow {
				t.Errorf("%s is allowed", script(value))
			}
		}
	}
}

func TestArgumentAllowsOnlyItsChoices(t *testing.T) {
	t.Parallel()
	offered := manifest{launch: `"packages":[{"registryType":"npm","identifier":"p","version":"1.0.0","packageArguments":[
		{"type":"named","name":"--mode","isRequired":true,"choices":["read","list"]},
		{"type":"positional","value":"log={level}","variables":{"level":{"choices":["info"]}}},
		{"type":"positional","valueHint":"dir","isRequired":true}]}]`}
	l := list(1, offered).approve()
	c := catalogOf(l)
	expect(t, c.Decide(org, byCommand("npx p@1.0.0 --mode list log=info /srv"), now), "allow approved")
	expect(t, c.Decide(org, byCommand("npx p@1.0.0 --mode write log=info /srv"), now), "review value_not_approved")
	expect(t, c.Decide(org, byCommand("npx p@1.0.0 --mode read log=trace /srv"), now), "review value_not_approved")
	served := c.Export(org, "acme/p", c.Server(l.ID), now).Releases[0].Launches[0].Manifests
	if len(served) != 1 || !slices.Equal(served[0].PackageArguments[0].Choices, []string{"read", "list"}) {
		t.Errorf("it is served as %+v", served)
	}

	c = catalogOf(list(1, offered).approveWith(trust.Terms{Values: map[string][]string{"mode": {"write"}}}))
	expect(t, c.Decide(org, byCommand("npx p@1.0.0 --mode write log=info /srv"), now), "allow approved")
	expect(t, c.Decide(org, byCommand("npx p@1.0.0 --mode read log=info /srv"), now), "review value_not_approved")
}
