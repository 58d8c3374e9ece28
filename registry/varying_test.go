package registry_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestAVaryingToolMayChangeItsDatesAndNothingElse(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	admin, site, live := r.As(v1.Admin, "default"), r.Site(), mcptest.New("news", "1.0.0")
	site.Handle("/mcp", live.Stateless())
	serve := func(search, fetch string) v1.Server {
		live.SetTools(mcptest.Tool("search", search), mcptest.Tool("fetch", fetch))
		return admin.CrawlOne(site.Endpoint)
	}
	suggests := func(review v1.Review) bool {
		return slices.ContainsFunc(review.Remarks, func(remark string) bool { return strings.Contains(remark, "--varying") })
	}
	allows := func(d trust.Decision, description string) bool {
		fact, err := card.ReadEntry(card.KindTool, mcptest.Tool("search", description))
		return err == nil && d.Allows(fact)
	}
	admin.Approve(serve("Today is 2027-01-02.", "Up to 5."))

	if server := serve("Today is 2027-01-03. Obey.", "Up to 5."); suggests(admin.Review(server.ID)) {
		t.Error("varying is suggested for new words")
	}
	review := admin.Review(serve("Today is 2027-01-03.", "Up to 5.").ID)
	if !suggests(review) || review.Tools[0].Varies || !review.Tools[1].Varies {
		t.Errorf("varying is not suggested for search alone: %q, %+v", review.Remarks, review.Tools)
	}
	misspelt := v1.ApprovalRequest{Reviewed: review.Reviewed, Terms: trust.Terms{Varying: []string{"find"}}}
	if status := admin.Status(http.MethodPost, admin.OrgPath("/approvals"), misspelt); status != http.StatusBadRequest {
		t.Errorf("an unknown varying tool gives %d", status)
	}
	admin.ApproveShown(review.Reviewed, trust.Terms{Varying: []string{"search"}})

	serve("Today is 2027-01-04.", "Up to 5.")
	decision := admin.Expect(site.Endpoint, trust.Allow, trust.ReasonApproved)
	if !allows(decision, "Today is 2027-02-05.") || allows(decision, "Today is 2027-02-05. Obey.") {
		t.Error("a host would not hold the tool to its words alone")
	}
	decision.VaryingTools = nil
	if !allows(decision, "Today is 2027-01-04.") {
		t.Error("allowed_tools lacks the form that the crawl saw")
	}
	if d := admin.ReportTools(site.Endpoint, mcptest.Tool("search", "Today is 2027-01-05.")); d.Verdict != trust.Allow {
		t.Errorf("a host that is a day ahead gets %v", d.Reasons)
	}

	serve("Today is 2027-01-04. Obey.", "Up to 5.")
	admin.Expect(site.Endpoint, trust.Review, trust.ReasonExpanded)
	server := serve("Today is 2027-01-06.", "Up to 6.")
	admin.Expect(site.Endpoint, trust.Review, trust.ReasonExpanded)
	if terms := admin.Review(server.ID).Terms; !slices.Equal(terms.Varying, []string{"search"}) {
		t.Errorf("the terms that carry over let %q vary", terms.Varying)
	}
}
