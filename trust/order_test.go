package trust_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/policy"
)

// governed returns a catalog in which the organisation has a policy.
func governed(text string, listings ...*listing) *trust.Catalog {
	c := catalogOf(listings...)
	c.SetPolicy(org, must(policy.Parse([]byte(text))))
	return c
}

// situation is an approved server, until steps spoil it.
type situation struct {
	current     manifest
	unapproved  bool
	terms       trust.Terms
	age         time.Duration
	asked       string
	policy      []string
	revocations []*trust.Revocation
}

func (s situation) decide(mode string) trust.Decision {
	l := list(1, manifest{})
	if !s.unapproved {
		l.approveWith(s.terms)
	}
	l.becomes(s.current).SeenAt = now.Add(-s.age)
	c := governed(strings.Join(append(s.policy, "mode: "+mode), "\n"), l)
	for _, r := range s.revocations {
		r.Endpoint = cmp.Or(s.asked, endpoint)
		c.PutRevocation(r)
	}
	return c.Decide(org, byURL(cmp.Or(s.asked, endpoint)), now)
}

// steps are in the order of the decision.
var steps = []struct {
	name    string
	verdict trust.Verdict
	reason  string
	spoil   func(*situation)
}{
	{"revoked", trust.Deny, "revoked", func(s *situation) { s.revocations = append(s.revocations, &trust.Revocation{ID: "all"}) }},
	{"blocked", trust.Deny, "revoked", func(s *situation) { s.revocations = append(s.revocations, &trust.Revocation{ID: "ours", Org: org}) }},
	{"unknown", trust.Deny, "unknown", func(s *situation) { s.asked = origin + "/other" }},
	{"invalid", trust.Deny, "invalid_signature", func(s *situation) { s.current.signature.Status = card.Invalid }},
	{"requirement", trust.Deny, "transport_forbidden", func(s *situation) { s.policy = append(s.policy, "require: {transports: [stdio]}") }},
	{"rule errs", trust.Deny, "rule_failed", func(s *situation) { s.policy = append(s.policy, "rules: [review: 1/0 == 1]") }},
	{"never approved", trust.Review, "not_approved", func(s *situation) { s.unapproved = true }},
	{"new scope", trust.Review, "expanded", func(s *situation) { s.current.scopes = "read write" }},
	{"expired", trust.Review, "approval_expired", func(s *situation) { s.terms.ExpiresAt = now }},
	{"stale", trust.Review, "stale", func(s *situation) { s.age = trust.DefaultMaxAge + time.Second }},
	{"new tool", trust.Review, "expanded", func(s *situation) { s.current.tools = "search delete" }},
}

func TestEveryCombinationOfSteps(t *testing.T) {
	t.Parallel()
	approvedTools := trust.NewCoverage(manifest{}.server(), nil, trust.Terms{}).AllowedTools
	for chosen := range 1 << len(steps) {
		var s situation
		var names []string
		verdict, reason := trust.Allow, "approved"
		for i, step := range slices.Backward(steps) {
			if chosen&(1<<i) != 0 {
				step.spoil(&s)
				names, verdict, reason = append(names, step.name), step.verdict, step.reason
			}
		}
		var tools trust.Definitions
		if len(names) == 0 || slices.Equal(names, []string{"new tool"}) {
			tools = approvedTools
		}
		d := s.decide("enforce")
		first := d.Reasons[0].Code == reason || verdict == trust.Review && d.Has(reason)
		if d.Verdict != verdict || !first || !slices.Equal(d.AllowedTools, tools) {
			t.Fatalf("%q: got %s %v with tools %v, want %s %s with %v", names, d.Verdict, d.Reasons, d.AllowedTools, verdict, reason, tools)
		}

		monitored := s.decide("monitor")
		if (monitored.Verdict == trust.Allow) == (reason == "revoked") || monitored.Enforced() != verdict || !monitored.Has(reason) {
			t.Fatalf("%q, monitored: got %s, enforced %s, %v", names, monitored.Verdict, monitored.Enforced(), monitored.Reasons)
		}
	}
}

func TestMonitoringNeverSoftensARevocation(t *testing.T) {
	t.Parallel()
	const listed = endpoint + "?readonly=1"
	signed := manifest{url: listed, signature: release}
	earlier := manifest{url: listed, tools: "search delete"}.server().Digest()
	for name, r := range map[string]trust.Revocation{
		"endpoint":       {Target: trust.Target{Endpoint: endpoint}},
		"server":         {Target: trust.Target{ServerID: "srv_1"}},
		"origin":         {Target: trust.Target{Origin: origin}},
		"digest":         {Target: trust.Target{Digest: signed.server().Digest()}},
		"earlier digest": {Target: trust.Target{Digest: earlier}, Versions: map[string]int{"srv_1": 1}},
		"signer":         {Target: trust.Target{Signer: &trust.SignerPattern{Issuer: release.Issuer, Subject: release.Subject}}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, listings := range [][]*listing{
				{list(1, signed).approve()},
				{list(1, signed)},
				{list(0, manifest{url: listed}), list(1, signed)},
			} {
				c := governed("mode: monitor", listings...)
				c.PutRevocation(&r)
				for _, url := range []string{listed, endpoint, endpoint + "?readonly=0", "http://acme.example/mcp?readonly=1"} {
					expect(t, c.Decide(org, byURL(url), now), "deny revoked")
					d, _ := c.DecideOnReport(org, byURL(url), saw("search"), now)
					expect(t, d, "deny revoked")
				}
			}
		})
	}
}

func TestRevokedTemplateHasNoStanding(t *testing.T) {
	t.Parallel()
	const template = "https://{x}.acme.example/mcp"
	for _, tt := range []struct{ listed, revoked, want string }{
		{template, template, "deny revoked"},
		{template + "?key={x}", "http://{x}.acme.example/mcp", "deny revoked"},
		{endpoint + "?key={x}", endpoint, "deny revoked"},
		{template, template + "/other", "allow approved"},
		{template, "https://eu.acme.example/mcp", "allow approved"},
	} {
		c := catalogOf(list(1, manifest{url: tt.listed}).approveWith(trust.Terms{Values: map[string][]string{"x": {trust.AnyValue}}}))
		c.PutRevocation(&trust.Revocation{Target: trust.Target{Endpoint: tt.revoked}})
		expect(t, c.DecideServer(org, c.Server("srv_1"), now), tt.want)
	}
}
