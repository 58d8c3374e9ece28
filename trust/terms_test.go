package trust_test

import (
	"slices"
	"testing"
	"time"

	"github.com/carded-mcp/carded/trust"
)

func wantTools(t *testing.T, d trust.Decision, want ...string) {
	t.Helper()
	var got []string
	for _, tool := range d.AllowedTools {
		got = append(got, tool.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("allowed tools = %q, want %q", got, want)
	}
}

func TestExpiry(t *testing.T) {
	t.Parallel()
	c := catalogOf(list(1, manifest{}).approveWith(trust.Terms{ExpiresAt: now.Add(time.Hour)}))
	expect(t, c.Decide(org, byURL(endpoint), now.Add(time.Hour-time.Nanosecond)), "allow approved")
	expect(t, c.Decide(org, byURL(endpoint), now.Add(time.Hour)), "review approval_expired")
}

func TestSomeToolsOnly(t *testing.T) {
	t.Parallel()
	for _, tools := range [][]string{{"search"}, {}} {
		l := list(1, manifest{tools: "search delete"}).approveWith(trust.Terms{Tools: tools})
		d := catalogOf(l).Decide(org, byURL(endpoint), now)
		expect(t, d, "allow approved some_tools")
		wantTools(t, d, tools...)

		d = catalogOf(l.becomes(manifest{tools: "search delete purge"})).Decide(org, byURL(endpoint), now)
		expect(t, d, "review expanded some_tools")
		wantTools(t, d, tools...)
	}
}

func TestRejectionsAndWithdrawals(t *testing.T) {
	t.Parallel()
	l := list(1, manifest{}).approve()
	decide := func() trust.Decision { return catalogOf(l).Decide(org, byURL(endpoint), now) }
	refuse := func(outcome trust.Outcome) {
		l.AddRuling(trust.Baseline{Ruling: trust.Ruling{Org: org, Digest: l.Digest, Outcome: outcome}})
	}
	l.becomes(manifest{tools: "search delete"})
	refuse(trust.Rejected)
	expect(t, decide(), "review expanded rejected")
	wantTools(t, decide(), "search")
	expect(t, catalogOf(l).Decide(otherOrg, byURL(endpoint), now), "review not_approved")

	l.becomes(manifest{tools: "search purge"})
	expect(t, decide(), "review expanded")
	l.becomes(manifest{})
	expect(t, decide(), "allow approved")

	refuse(trust.Withdrawn)
	expect(t, decide(), "review not_approved rejected")
	wantTools(t, decide())
}
