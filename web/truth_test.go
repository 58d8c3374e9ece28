package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// listedMany lists many servers on one site, named s-000 and on.
func (c *console) listedMany(count int) *registrytest.Site {
	site := c.Site()
	var cards []string
	for i := range count {
		cards = append(cards, fmt.Sprintf(`{"name":"s-%03d","remotes":[{"type":"sse","url":"%s/%[1]d"}]}`, i, site.URL))
	}
	site.Put(registrytest.CardPath, []byte(`{"servers":[`+strings.Join(cards, ",")+`]}`))
	c.Crawl(site.URL)
	return site
}

func TestADryRunShowsWhatHostsWouldGet(t *testing.T) {
	t.Parallel()
	c := start(t)
	_, approved := c.listed("approved")
	c.Approve(approved)
	c.listed("unreviewed")
	_, revoked := c.listed("revoked")
	c.Revoke(trust.Target{ServerID: revoked.ID})
	admin := c.visit(c.Token)
	admin.open(home+"/add").fill("Command", "npx -y local@1.0.0").press("Add")
	dryRun := func(draft string) *page {
		return admin.open(home+"/policy").fill("The policy", draft).press("Check and dry-run")
	}
	wantPhrases(t, dryRun("mode: monitor").says("2 decisions would change", "allowed everything that is not revoked").row("unreviewed"), "Needs review→Allowed")

	c.enact("mode: monitor")
	admin.open(home + "/servers").says("only monitors")
	enforcing := dryRun("mode: enforce").says("2 decisions would change", "every server that is not listed").lacks("banner good")
	wantPhrases(t, enforcing.row("unreviewed"), "Allowed→Needs review")
	wantPhrases(t, enforcing.row("local@1.0.0"), "Allowed→Denied")
	dryRun("mode: monitor\nrequire: {forbid_scopes: ['*']}").says("0 decisions would change", "were enforced, 2 decisions would change")
}

func TestALongListHasItsCountAndItsRest(t *testing.T) {
	t.Parallel()
	c := start(t)
	site, admin := c.listedMany(133), c.visit(c.Token)
	origin := admin.open(home + "/origins").follow(site.URL)
	for _, p := range []*page{
		origin.press("Withdraw…").says("133 listed servers"),
		origin.press("Revoke…").says("133 listed servers"),
		admin.open(home+"/policy").fill("The policy", "mode: monitor").press("Check and dry-run").says("133 decisions"),
	} {
		p.says("Show the other 83", "s-000", "s-132")
	}
}

func TestTheOverviewShowsWhatWasRefusedSinceItsApproval(t *testing.T) {
	t.Parallel()
	c := start(t)
	grown := func(name string) v1.Server {
		site, server := c.listed(name)
		c.ApproveShown(c.Review(server.ID).Reviewed, trust.Terms{ExpiresAt: time.Now().Add(time.Hour)})
		return c.Publish(site, cardOf(site, name, "wipe"))
	}
	turnedDown, stopped := grown("turned-down"), grown("stopped")
	c.RejectShown(c.Review(turnedDown.ID).Reviewed)
	c.Revoke(trust.Target{ServerID: stopped.ID})
	admin := c.visit(c.Token)
	for _, p := range []*page{admin.open(home).lacks("as you approved"), admin.open(home + "/servers?state=refused")} {
		wantPhrases(t, p.row("turned-down"), "Rejected")
		wantPhrases(t, p.row("stopped"), "Revoked")
	}
	admin.open(home + "/queue").says("Nothing waits")

	c.Advance(2 * time.Hour)
	admin.open(home + "/queue?kind=held").says("turned-down").lacks("stopped")
	c.RejectShown(c.Review(turnedDown.ID).Reviewed)
	admin.open(home + "/queue").says("Nothing waits")
}

func TestAWithdrawalIsNotCalledARejection(t *testing.T) {
	t.Parallel()
	c := start(t)
	_, server := c.listed("acme")
	c.ApproveShown(c.Review(server.ID).Reviewed, trust.Terms{})
	admin := c.visit(c.Token)
	admin.open(reviewPath(server)).press("Withdraw approval…").fill("Why", "unused").press("Withdraw the approval")
	admin.open(serverPath(server)).says("Refused", "withdrew the approval").lacks("Rejected")
}

func TestAServersPageSaysWhichToolsAreAllowed(t *testing.T) {
	t.Parallel()
	c, admin, site, server := toReview(t)
	c.ApproveShown(c.Review(server.ID).Reviewed, trust.Terms{Tools: []string{"search"}, ExpiresAt: time.Date(2999, 1, 1, 0, 0, 0, 0, time.UTC)})
	p := admin.open(serverPath(server)).says("Allowed for some tools", "only search", "until 2999-01-01", "Behind the guard").lacks("Directly")
	wantPhrases(t, p.row("delete"), "not allowed")
	if row := p.row("search"); !strings.Contains(row, "allowed") || strings.Contains(row, "not allowed") {
		t.Errorf("an approved tool's row is %q", row)
	}

	c.Approve(c.Publish(site, cardOf(site, "acme")))
	c.Publish(site, cardOf(site, "acme", "wipe"))
	wantPhrases(t, admin.open(serverPath(server)).row("wipe"), "not allowed")
	wantPhrases(t, textOf(enclosing(admin.open(reviewPath(server)).field("wipe"), "label")), "new")
}

func TestNothingThatIsDeniedHasASnippet(t *testing.T) {
	t.Parallel()
	c := start(t, func(c *registrytest.Config) { c.Registry.Open.Catalogue = true })
	site := c.Site()
	both := cardOf(site, "acme")
	both.Endpoints = []string{site.URL + "/first", site.URL + "/second"}
	server := c.Publish(site, both)
	stranger, admin, public := c.visit(""), c.visit(c.Token), "/public/servers/"+server.ID
	snippet := func(p *page) string {
		return textOf(p.find("snippet", func(n *html.Node) bool { return n.Data == "pre" }))
	}
	wantPhrases(t, snippet(stranger.open(public).lacks("Revoked")), "/first")

	c.RevokeForAll(trust.Target{Endpoint: site.URL + "/first"})
	wantPhrases(t, snippet(stranger.open(public).says("Denied:", "is revoked")), "/second")
	c.enact("require: {forbid_scopes: ['*']}")
	admin.open(serverPath(server)).lacks("Add it to a host")
	stranger.open(public).says("Add it to a host")

	c.RevokeForAll(trust.Target{ServerID: server.ID})
	stranger.open(public).says("Revoked").lacks("Add it to a host")
	wantPhrases(t, stranger.open("/public/servers").row("acme"), "Revoked")
}

func TestAFailingOriginShowsItsRealCause(t *testing.T) {
	t.Parallel()
	c := start(t)
	admin := c.visit(c.Token)
	closed, _ := c.listed("closed")
	closed.Close()
	never := c.Site()
	never.Fallback(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	c.AddOrigin(never.URL)
	for site, cause := range map[*registrytest.Site]string{closed: "refused", never: "502"} {
		p := admin.open(home + "/origins").follow(site.URL).press("Crawl now").says("The crawl failed").lacks("banner good")
		banner := textOf(p.find("cause", func(n *html.Node) bool { return n.Data == "div" && attribute(n, "class") == "banner bad" }))
		if !strings.Contains(banner, cause) || strings.Contains(banner, "ai-catalog") || strings.Contains(banner, "server-card") {
			t.Errorf("the cause is given as %q", banner)
		}
		admin.open(home + "/origins?failing=yes").says(site.URL)
		p.press("Withdraw…").says("unless their policy only monitors").press("Withdraw the origin")
		admin.open(home + "/origins?failing=yes").lacks(site.URL)
	}

	admin.open(home + "/servers").lacks("closed")
	for _, query := range []string{"q=closed", "state=delisted"} {
		wantPhrases(t, admin.open(home+"/servers?"+query).row("closed"), "Delisted")
	}
}

func TestARevocationShowsAllOfItsTargetAndWhoLiftedIt(t *testing.T) {
	t.Parallel()
	c := start(t)
	operator, admin := c.visit(c.Token), c.visit(c.As(v1.Admin, trust.DefaultOrg).Token)
	signer := trust.SignerPattern{Issuer: "https://issuer.example", Repository: "https://github.com/acme/*"}
	c.RevokeForAll(trust.Target{Signer: &signer, Since: time.Date(2020, 2, 3, 4, 5, 0, 0, time.UTC)})
	operator.open(home+"/revocations").says(signer.Issuer, signer.Repository, "since 2020-02-03T04:05").
		press("Lift…").fill("Why", "mended").fill("Note", "a private word").press("Lift the revocation")
	operator.open(home + "/revocations?lifted=yes").says("by operator: a private word")
	admin.open(home + "/revocations?lifted=yes").says("by operator: mended").lacks("a private word")
}

func TestEndedTokensAndTheOperatorsCanBeFound(t *testing.T) {
	t.Parallel()
	c := start(t)
	token := func(name string, role v1.Role, lasts time.Duration) {
		registrytest.Post[v1.NewToken](c.Client, "/v1/tokens", v1.TokenRequest{Name: name, Role: role, ExpiresAt: time.Now().Add(lasts)})
	}
	token("second-operator", v1.Operator, time.Hour)
	token("leaver", v1.Host, time.Hour)
	operator := c.visit(c.Token)
	operator.open(home+"/tokens").lacks("second-operator").press("Revoke…").press("Revoke the token").lacks("leaver").
		follow("Expired or revoked").says("leaver", "revoked just now").follow("Operators' and publishers'").says("second-operator").lacks("leaver")
	c.visit(c.As(v1.Admin, trust.DefaultOrg).Token).open(home + "/tokens?show=instance").lacks("second-operator")
}

func TestTheReferenceHasGroupsRequestsAndTheValuesOfEnums(t *testing.T) {
	t.Parallel()
	c := start(t)
	p := c.visit("").open("/reference").says("Decisions", "allow | review | deny", "valid | unsigned", "expands | narrows", "approval_expired",
		"curl -X GET 'https://registry.test/v1/orgs/default/decision?url=", `-d '{"endpoint": "https://mcp.example.com/mcp", "reason": "It leaks data."}'`)
	described := strings.Count(c.Text("/openapi.json"), `"operationId"`)
	if shown := strings.Count(p.Body.String(), "curl -X"); shown != described {
		t.Errorf("it shows %d of %d operations", shown, described)
	}
}

func TestAFailingWebhookShowsOnItsRowAndTheOverview(t *testing.T) {
	t.Parallel()
	c := start(t)
	admin, receiver := c.visit(c.Token), c.Site()
	receiver.Fallback(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	admin.open(home+"/webhooks").fill("URL", receiver.URL+"/one").fill("Name", "#security").press("Add it").fill("URL", receiver.URL+"/two").press("Add it")
	wantPhrases(t, admin.open(home+"/webhooks").row("#security"), "Untried")
	admin.open(home + "/webhooks").press("Send a test")
	says := func(phrase string) func() bool {
		return func() bool { return strings.Contains(admin.open(home+"/webhooks").row("#security"), phrase) }
	}
	registrytest.Eventually(t, "it works", says("Working"))
	admin.open(home).lacks("not getting through")

	receiver.Close()
	admin.open(home + "/webhooks").press("Send a test")
	registrytest.Eventually(t, "it fails", says("Failing"))
	wantPhrases(t, admin.open(home).says("Alerts are not getting through").row("#security"), "Failing", "refused", "The next try is")
}
