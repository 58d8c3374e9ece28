package trust_test

import (
	"testing"

	"github.com/carded-mcp/carded/trust"
)

func TestAutomaticApprovalAddsNoListing(t *testing.T) {
	t.Parallel()
	const text = `auto_approve: {signers: [{issuer: "https://ci.example", subject: release@acme.example}]}`
	another := manifest{launch: `"packages":[{"registryType":"npm","identifier":"left-pad","version":"1.0.0"}]`}
	for name, tt := range map[string]struct {
		approved, current manifest
		want              bool
	}{
		"confirmed endpoint":       {manifest{}, manifest{url: origin + "/v2"}, true},
		"unconfirmed endpoint":     {manifest{}, manifest{url: "https://other.example/mcp"}, false},
		"approved, unconfirmed":    {manifest{url: "https://other.example/mcp"}, manifest{url: "https://other.example/mcp", tools: "a b"}, true},
		"endpoint is not signed":   {manifest{url: "/mcp"}, manifest{url: "/mcp", tools: "a b"}, false},
		"new version of a package": {npm("1.2.3"), npm("1.3.0"), true},
		"another package":          {npm("1.2.3"), another, false},
		"another command":          {npx("acme@1.2.3"), npx("acme@1.3.0"), false},
	} {
		t.Run(name, func(t *testing.T) {
			tt.approved.signature, tt.current.signature = release, release
			l := list(1, tt.approved).approve().becomes(tt.current)
			candidate := trust.Candidate{Server: &l.Server, Facts: l.content.Facts, Baseline: l.Baseline(org), Approved: l.approved.Facts}
			_, _, signed := candidate.AutoApproval(now)
			if got := signed && governed(text, l).MayAutoApprove(org, &l.Server, candidate.Baseline, now); got != tt.want {
				t.Errorf("approved = %t", got)
			}
		})
	}
}
