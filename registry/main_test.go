package registry_test

import (
	"flag"
	"slices"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// TestMain makes the property quick and repeatable. Explore with -rapid.seed=0
// and more -rapid.checks.
func TestMain(m *testing.M) {
	for name, setting := range map[string]string{"rapid.seed": "1", "rapid.checks": "15", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, setting); err != nil {
			panic(err)
		}
	}
	pgtest.Main(m)
}

// approved adds a site whose ordinary card is approved.
func approved(r *registrytest.Registry) (*registrytest.Site, v1.Server) {
	site := r.Site()
	server := r.Publish(site, site.Card())
	r.Approve(server)
	r.Expect(site.Endpoint, trust.Allow)
	return site, server
}

// grown returns a site's card with one more scope.
func grown(site *registrytest.Site) registrytest.Card {
	c := site.Card()
	c.Scopes = append(c.Scopes, "issues:write")
	return c
}

func wantChange(t *testing.T, d trust.Decision, rule card.Rule) {
	t.Helper()
	if !slices.ContainsFunc(d.Changes, func(c card.Change) bool { return c.Rule == rule }) {
		t.Errorf("no %s among %v", rule, d.Changes)
	}
}

func wantStatus(t *testing.T, what string, got, want int) {
	t.Helper()
	if got != want {
		t.Errorf("%s: status %d, want %d", what, got, want)
	}
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
