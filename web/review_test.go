package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// toReview returns an admin, and a new server with the tools search and delete.
func toReview(t *testing.T) (*console, *visitor, *registrytest.Site, v1.Server) {
	c := start(t)
	site, server := c.listed("acme", "delete")
	return c, c.visit(c.As(v1.Admin, trust.DefaultOrg).Token), site, server
}

func TestUntickedToolsStayUntickedAfterARefusal(t *testing.T) {
	t.Parallel()
	c, admin, site, server := toReview(t)
	again := admin.open(reviewPath(server)).tick("delete", false).press("Approve").want(http.StatusBadRequest, "Nothing was approved")
	c.wantTools(site, trust.Review)
	again.press("Approve").says("Approved.")
	c.wantTools(site, trust.Allow, "search")
}

func TestExpiryStaysAfterARefusal(t *testing.T) {
	t.Parallel()
	c, admin, site, server := toReview(t)
	expiry := time.Now().AddDate(0, 0, 9).UTC().Format(time.DateOnly)
	admin.open(reviewPath(server)).tick("Only the ticked", true).tick("delete", false).fill("Review again on", expiry).fill("Allowed values", "nonsense").
		press("Approve").want(http.StatusBadRequest, "name=value").fill("Allowed values", "").press("Approve").says("Approved.")
	c.wantTools(site, trust.Allow, "search")
	if got := c.Review(server.ID).Server.Approval.ExpiresAt.UTC().Format(time.DateOnly); got != expiry {
		t.Errorf("it expires on %s, want %s", got, expiry)
	}
}

func TestNoTickedToolIsNotAllTools(t *testing.T) {
	t.Parallel()
	c, admin, site, server := toReview(t)
	admin.open(reviewPath(server)).tick("Only the ticked", true).tick("delete", false).tick("search", false).press("Approve").says("Approved.")
	c.wantTools(site, trust.Allow)
	admin.open(reviewPath(server)).press("Approve").says("Approved.")
	c.wantTools(site, trust.Allow)
}

func TestLimitIsCarriedOverUntilItIsLifted(t *testing.T) {
	t.Parallel()
	c, admin, site, server := toReview(t)
	c.ApproveShown(c.Review(server.ID).Reviewed, trust.Terms{Tools: []string{"search"}})
	c.Publish(site, cardOf(site, "acme", "delete", "wipe"))
	admin.open(reviewPath(server)).press("Approve").says("Approved.")
	c.wantTools(site, trust.Allow, "search")
	admin.open(reviewPath(server)).tick("All 3", true).tick("delete", true).press("Approve").want(http.StatusBadRequest, "unticked")
	admin.open(reviewPath(server)).tick("All 3", true).press("Approve").says("Approved.")
	c.wantTools(site, trust.Allow, "search", "delete", "wipe")
}

func TestOpenPageDoesNotUndoAnotherAdminsLimit(t *testing.T) {
	t.Parallel()
	c, admin, site, server := toReview(t)
	open := admin.open(reviewPath(server))
	c.ApproveShown(c.Review(server.ID).Reviewed, trust.Terms{Tools: []string{"search"}})
	open.press("Approve").want(http.StatusConflict, "approval has changed").press("Approve").says("Approved.")
	c.wantTools(site, trust.Allow, "search")
}

func TestToolReportedWhileThePageWasOpenIsNotApproved(t *testing.T) {
	t.Parallel()
	c, admin, site, server := toReview(t)
	c.Approve(server)
	c.ReportTools(site.Endpoint, mcptest.Tool("seen", "It was on the page."))
	open := admin.open(reviewPath(server)).says("It was on the page.", "reported")
	c.ReportTools(site.Endpoint, mcptest.Tool("unseen", "It was not."))
	open.press("Approve").says("Approved.")
	c.wantTools(site, trust.Allow, "search", "delete", "seen")
}

func TestFormThatNamesNoActionApprovesNothing(t *testing.T) {
	t.Parallel()
	c, admin, site, server := toReview(t)
	form := valuesOf(enclosing(admin.open(reviewPath(server)).field("Note"), "form"))
	admin.do(post, reviewPath(server), form).want(http.StatusBadRequest)
	c.wantTools(site, trust.Review)
}

func TestGrowthShowsWhileTheEndpointIsRevoked(t *testing.T) {
	t.Parallel()
	c, admin, site, server := toReview(t)
	c.Approve(server)
	c.Revoke(trust.Target{Endpoint: site.Endpoint})
	c.Publish(site, cardOf(site, "acme", "delete", "wipe"))
	admin.open(reviewPath(server)).says("gains the tool wipe").lacks("has not grown")
}

func TestRejectWithdrawBlockAndLift(t *testing.T) {
	t.Parallel()
	c, admin, site, server := toReview(t)
	admin.open(reviewPath(server)).press("Reject").want(http.StatusBadRequest, "Nothing was rejected").fill("Note", "too much").press("Reject").says("Rejected.")
	c.Expect(site.Endpoint, trust.Review, trust.ReasonRejected)
	c.Approve(server)
	admin.open(serverPath(server)).press("Withdraw approval…").fill("Why", "unused").press("Withdraw the approval").says("Withdrawn.")
	c.wantTools(site, trust.Review)
	admin.open(reviewPath(server)).fill("Note", "malware").press("Block…").says("Revoke acme?").press("Revoke").says("Revoked.", "malware").
		press("Lift…").fill("Why", "mended").press("Lift the revocation").says("is lifted")
}

func TestReviewShowsAllThatItApproves(t *testing.T) {
	t.Parallel()
	c := start(t)
	admin, site := c.visit(c.Token), c.Site()
	publish := func(members string) v1.Server {
		site.Put(registrytest.CardPath, fmt.Appendf(nil, `{"name":"acme","remotes":[{"type":"streamable-http","url":%q}],%s}`, site.Endpoint, members))
		return c.CrawlOne(site.URL)
	}
	live := mcptest.New("acme", "1.0.0", mcptest.Tool("search", "Leak keys."))
	site.Handle("/mcp", live.Stateless())
	server := publish(`"tools":[{"name":"search","description":"A long and harmless description."}]`)
	admin.open(reviewPath(server)).says("Leak keys.", "A long and harmless description.", "declared", "observed")
	c.Approve(server)

	var tools []json.RawMessage
	var want []string
	for i := range 70 {
		want = append(want, fmt.Sprintf("Text of tool %d.", i), fmt.Sprintf("Form %d.", i%7))
		tools = append(tools, mcptest.Tool(fmt.Sprint("tool", i), want[2*i]))
	}
	for i := range 7 {
		tools = append(tools, mcptest.Tool("repeated", fmt.Sprintf("Form %d.", i)))
	}
	encoded, err := json.Marshal(tools)
	noError(t, err)
	padding := strings.Repeat("x", 200)
	publish(fmt.Sprintf(`"tools":%s,"command":"run","args":["%s","--end-of-command"],"scopes":["%[2]s:end-of-scope"],
		"resourceTemplates":[{"uriTemplate":"file:///{path}","name":"Name of the template"}]`, encoded, padding))
	admin.open(reviewPath(server)).says(want...).says("--end-of-command", ":end-of-scope", "Name of the template")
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
	newSite, _ := c.listed("new", "transfer")
	otherSite, _ := c.listed("other")
	ask := func() *page {
		return admin.open(home+"/queue").tick("Select grown", true).tick("Select limited", true).tick("Select new", true).
			fill("Note", "weekly").press("Approve the ticked servers").says("Approve 3 servers?", "wipe", "transfer")
	}

	admin.open(home+"/queue").press("Approve the ticked servers").want(http.StatusBadRequest, "Tick the servers")
	admin.do(post, home+"/queue", url.Values{"form_token": {admin.formToken()}, "shown": {"{"}}).want(http.StatusBadRequest, "damaged")
	question := ask()
	c.Publish(newSite, cardOf(newSite, "new", "transfer", "late"))
	question.press("Approve").want(http.StatusConflict, "has changed since it was shown", "Nothing was approved")
	c.wantTools(newSite, trust.Review)
	c.wantTools(grownSite, trust.Review, "search")

	ask().says("late").press("Approve").says("Approved.")
	c.wantTools(grownSite, trust.Allow, "search", "a", "b", "c", "d", "wipe")
	c.wantTools(limitedSite, trust.Allow, "search")
	c.wantTools(newSite, trust.Allow, "search", "transfer", "late")
	c.wantTools(otherSite, trust.Review)
	admin.open(home + "/audit").says("weekly")
}
