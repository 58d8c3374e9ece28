package registry_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestApprovedServersComeFirstInACrowdedOrigin(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, live := r.Site(), mcptest.New("live", "1.0.0", mcptest.Tools("search")...).Stateless()
	site.Handle("/z/mcp", live)
	site.Endpoint = site.URL + "/z/mcp" // where no guess finds it
	publish := func(fillers int, cards ...registrytest.Card) {
		t.Helper()
		var entries []string
		for i := range fillers {
			entries = append(entries, fmt.Sprintf(`{"name":"a%d","command":"a%[1]d"}`, i))
		}
		for _, c := range cards {
			entries = append(entries, string(c.JSON()))
		}
		site.Put(registrytest.CardPath, []byte(`{"servers":[`+strings.Join(entries, ",")+`]}`))
		if found := len(r.Crawl(site.URL).Servers); found != min(len(entries), card.MaxServers) {
			t.Fatalf("found %d of %d servers", found, len(entries))
		}
	}
	site.Put(registrytest.CardPath, site.Card().JSON())
	server := r.CrawlOne(site.URL)
	r.Approve(server)

	const crowd = card.MaxServers + 100
	r.Advance(trust.DefaultMaxAge + time.Minute)
	publish(crowd, site.Card())
	r.Expect(site.Endpoint, trust.Allow)

	publish(crowd, grown(site))
	r.Expect(site.Endpoint, trust.Review, trust.ReasonExpanded)

	site.Handle("/z/mcp", mcptest.New("live", "1.0.0", mcptest.Tools("search", "delete")...).Stateless())
	publish(crowd, site.Card())
	r.Expect(site.Endpoint, trust.Review, trust.ReasonExpanded)

	site.Handle("/z/mcp", live)
	publish(crowd)
	r.Expect(site.Endpoint, trust.Review, trust.ReasonExpanded, trust.ReasonDelisted)

	publish(crowd, site.Card())
	r.Expect(site.Endpoint, trust.Allow)

	// Without its approval it is one of the crowd, and only ages.
	wantStatus(t, "withdrawing", r.Status(http.MethodPost, r.OrgPath("/servers/"+server.ID+"/approval/withdraw"), map[string]string{"note": "unused"}), http.StatusOK)
	for _, found := range r.Crawl(site.URL).Servers {
		if found.ID == server.ID {
			t.Error("a withdrawn server still comes first")
		}
	}
}
