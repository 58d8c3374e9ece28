package backup_test

import (
	"os"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func approved(r *registrytest.Registry) (*registrytest.Site, v1.Server) {
	site := r.Site()
	server := r.Publish(site, site.Card())
	r.Approve(server)
	return site, server
}

func setPolicy(t *testing.T, c registrytest.Client, text string) {
	t.Helper()
	must(c.In(c.Org).SetPolicy(t.Context(), []byte(text), "", nil))
}

func journalText(r *registrytest.Registry) string {
	return string(must(os.ReadFile(r.JournalFiles()[0])))
}

func wantMirrored(t *testing.T, r *registrytest.Registry, endpoint string, verdict trust.Verdict, reason string) {
	t.Helper()
	mirror := must(host.OpenMirror(t.Context(), host.Config{URL: r.URL, Token: r.Token, Org: r.Org}))
	defer mirror.Close()
	if d := mirror.Decide(host.Remote(endpoint)); d.Verdict != verdict || !d.Has(reason) {
		t.Errorf("%s: a mirror says %s for %v, want %s for %s", endpoint, d.Verdict, d.Reasons, verdict, reason)
	}
}
