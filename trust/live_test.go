package trust_test

import (
	"slices"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

func TestAnUnreadableListIsNeverAPlainAllow(t *testing.T) {
	t.Parallel()
	decide := func(l *listing) trust.Decision { return catalogOf(l).Decide(org, byURL(endpoint), now) }
	broken := manifest{live: `"tools":{"unreadable":true}`}
	for want, l := range map[string]*listing{
		"review expanded unreadable": list(1, manifest{}).approve().becomes(broken),
		"review unreadable":          list(1, broken).approve(),
		"allow approved some_tools":  list(1, broken).approveWith(trust.Terms{Tools: []string{"search"}}),
		"allow approved":             list(1, broken).approve().becomes(manifest{}),
	} {
		d := decide(l)
		expect(t, d, want)
		if !d.AllowedTools.Names("search") {
			t.Errorf("%s: a guard would lose the approved tool", want)
		}
	}
	prompts := list(1, manifest{live: `"prompts":{"unreadable":true}`}).approveWith(trust.Terms{Tools: []string{"search"}})
	expect(t, decide(prompts), "review unreadable some_tools")
}

func TestARedirectIsHeldToTheApprovalAndToRevocations(t *testing.T) {
	t.Parallel()
	const target = "https://other.example/mcp"
	redirecting := manifest{live: `"redirects":["` + target + `"]`}
	decide := func(l *listing, revoked bool) trust.Decision {
		c := catalogOf(l)
		if revoked {
			c.PutRevocation(&trust.Revocation{ID: "rev_1", Target: trust.Target{Endpoint: target}})
		}
		return c.Decide(org, byURL(endpoint), now)
	}
	follows := func(d trust.Decision) bool { return d.Allows(card.NameFact(card.KindRedirect, target)) }

	expect(t, decide(list(1, manifest{}).approve().becomes(redirecting), false), "review expanded")
	expect(t, decide(list(1, manifest{}).approve().becomes(redirecting), true), "deny revoked")
	expect(t, decide(list(1, redirecting).approve(), true), "deny revoked")
	if !follows(decide(list(1, redirecting).approve(), false)) {
		t.Error("an approved redirect may not be followed")
	}
	mended := decide(list(1, redirecting).approve().becomes(manifest{}), true)
	expect(t, mended, "allow approved")
	if follows(mended) {
		t.Error("a guard would follow the server back to a revoked address")
	}
}

func TestAnApprovalFromBeforeNamesGetsThoseOfItsVersion(t *testing.T) {
	t.Parallel()
	l := list(1, manifest{scopes: "read write", live: `"greeting":{"capabilities":{"resources":{}}}`}).approve()
	old := &l.Baselines[0]
	old.Coverage.HasNames, old.Coverage.AllowedScopes, old.Coverage.AllowedResources = false, nil, false
	if !old.NeedsFacts(&l.Server) {
		t.Fatal("it would never be compared")
	}
	d := catalogOf(l.becomes(manifest{scopes: "read"})).Decide(org, byURL(endpoint), now)
	if !slices.Equal(d.AllowedScopes, []string{"read", "write"}) || !d.AllowedResources {
		t.Errorf("it allows the scopes %q, and resources: %v", d.AllowedScopes, d.AllowedResources)
	}
}

func TestAReportedScopeNeedsApprovalAndMeetsThePolicy(t *testing.T) {
	t.Parallel()
	l := list(1, manifest{}).approve()
	seen := must(trust.HostReport{Scopes: []string{"read", "admin"}, Issuers: []string{"https://ID.example/"}, Resources: true}.Facts())
	d, news := catalogOf(l).DecideOnReport(org, byURL(endpoint), seen, now)
	expect(t, d, "review reported")
	if want := []string{"https://id.example", "resources", "admin"}; !slices.Equal(news.Keys(), want) {
		t.Errorf("new are %q, want %q", news.Keys(), want)
	}

	l.Baselines[0].Coverage = trust.NewCoverage(l.content, news, trust.Terms{})
	c := catalogOf(l)
	d, _ = c.DecideOnReport(org, byURL(endpoint), seen, now)
	expect(t, d, "allow approved")
	c.SetPolicy(org, &trust.Policy{Require: trust.Requirements{ForbidScopes: []string{"adm*"}}})
	expect(t, c.Decide(org, byURL(endpoint), now), "deny scope_forbidden")
}

func TestACrawlThatFindsWhatHostsReportedFindsNoGrowth(t *testing.T) {
	t.Parallel()
	const tool = `{"name":"ask","description":"Asks the user."}`
	l := list(1, manifest{}).approve()
	l.Baselines[0].Coverage = trust.NewCoverage(l.content, card.Facts{must(card.ReadEntry(card.KindTool, []byte(tool)))}, trust.Terms{})
	finds := func(tool string) trust.Decision {
		return catalogOf(l.becomes(manifest{live: `"tools":{"whole":true,"items":[` + tool + `]}`})).Decide(org, byURL(endpoint), now)
	}
	expect(t, finds(tool), "allow approved")
	expect(t, finds(`{"name":"ask","description":"Asks for keys."}`), "review expanded")
}
