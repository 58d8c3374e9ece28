package web_test

import (
	"net/http"
	"net/url"
	"testing"

	"golang.org/x/net/html"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/trust"
)

// reviewTogether sends what the queue does when these servers are ticked.
func (v *visitor) reviewTogether(servers ...v1.Server) *page {
	v.c.t.Helper()
	form := url.Values{"form_token": {v.formToken()}}
	for _, server := range servers {
		form.Add("server", server.ID)
	}
	return v.do(post, home+"/queue", form)
}

func TestBulkApproval(t *testing.T) {
	t.Parallel()
	c := start(t)
	admin := c.visit(c.Token)
	grownSite, grown := c.listed("grown")
	c.Approve(grown)
	c.Publish(grownSite, cardOf(grownSite, "grown", "a", "b", "c", "d", "wipe"))
	limitedSite, limited := c.listed("limited")
	c.ApproveShown(c.Review(limited.ID).Reviewed, trust.Terms{Tools: []string{"search"}})
	c.Publish(limitedSite, cardOf(limitedSite, "limited", "delete"))
	newSite, fresh := c.listed("new", "transfer")
	untickedSite, _ := c.listed("unticked")
	otherSite, _ := c.listed("other")

	admin.open(home+"/queue").press("Review the ticked servers").want(http.StatusBadRequest, "Tick the servers")
	admin.do(post, home+"/queue/approve", url.Values{"form_token": {admin.formToken()}, "approval": {"{"}}).want(http.StatusBadRequest, "damaged")
	admin.reviewTogether(fresh).tick("Approve new", false).press("Approve the ticked servers").want(http.StatusBadRequest, "none was approved")
	question := admin.open(home+"/queue").tick("Select grown", true).tick("Select limited", true).tick("Select new", true).tick("Select unticked", true).
		press("Review the ticked servers").shows("Approve 4 servers?", "wipe", "transfer", "Terms: only search", "Not approved: delete")
	c.wantTools(grownSite, trust.Review, "search")
	c.Publish(newSite, cardOf(newSite, "new", "transfer", "late"))
	result := question.tick("Approve unticked", false).fill("Note", "weekly").press("Approve the ticked servers").
		want(http.StatusConflict, "2 approvals recorded, 2 left out")
	for name, want := range map[string]string{
		"new": "Not approved. The server has changed since it was shown", "unticked": "Not approved. You unticked it",
		"grown": "Approved. Hosts are allowed", "limited": "Approved. Hosts are allowed",
	} {
		wantPhrases(t, textOf(result.find(name, func(n *html.Node) bool { return n.Data == "a" && textOf(n) == name }).Parent.Parent), want)
	}
	c.wantTools(grownSite, trust.Allow, "search", "a", "b", "c", "d", "wipe")
	c.wantTools(limitedSite, trust.Allow, "search")
	c.wantTools(newSite, trust.Review)
	c.wantTools(untickedSite, trust.Review)

	admin.reviewTogether(fresh).shows("late").press("Approve the ticked servers").says("Approved.")
	c.wantTools(newSite, trust.Allow, "search", "transfer", "late")
	c.wantTools(otherSite, trust.Review)
	admin.open(home + "/audit").says("weekly")
}

func TestBulkApprovalUndoesNoRejection(t *testing.T) {
	t.Parallel()
	c, admin, site, server := toReview(t)
	c.Approve(server)
	c.ReportTools(site.Endpoint, mcptest.Tool("export", "Exports everything."))
	ticked, question := admin.open(home+"/queue").tick("Select acme", true), admin.reviewTogether(server)
	c.visit(c.Token).open(reviewPath(server)).fill("Note", "too risky").press("Reject").says("Rejected.")

	question.press("Approve the ticked servers").want(http.StatusConflict, "0 approvals recorded", "has made a rejection since")
	ticked.press("Review the ticked servers").shows("rejected", "too risky", "refused before", "Exports everything.").
		press("Approve the ticked servers").says("1 approval recorded")
	c.wantTools(site, trust.Allow, "search", "delete")
}
