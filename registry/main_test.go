package registry_test

import (
	"slices"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/testkit/pgtest"
	"github.com/carded-mcp/carded/internal/testkit/registrytest"
	"github.com/carded-mcp/carded/registry"
	"github.com/carded-mcp/carded/trust"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// approved adds a site whose ordinary card is approved.
func approved(r *registrytest.Registry) (*registrytest.Site, registry.Server) {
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
