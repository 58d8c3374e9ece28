package web_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/browser"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestAMistakeKeepsWhatWasTyped(t *testing.T) {
	t.Parallel()
	c := start(t)
	site, server := c.listed("acme")
	c.Approve(server)
	admin, today := c.visit(c.Token), time.Now().UTC().Format(time.DateOnly)
	for _, form := range []struct {
		path, button, says string
		typed              map[string]string
	}{
		{home + "/tokens?show=ended", "Make it", "The expiry date must be after today", map[string]string{"Who or what": "laptop", "Role": "admin", "Expires": today}},
		{home + "/devices", "Make it", "must expire in the future", map[string]string{"Which devices": "laptops", "How many": "7", "Expires": today}},
		{home + "/webhooks", "Add it", "https://", map[string]string{"URL": "ftp://example.com/x", "Format": "slack"}},
		{home + "/revocations?lifted=yes", "See what it affects…", "A version's digest is", map[string]string{"Kind": "digest", "Which": "abc"}},
		{home + "/revocations", "See what it affects…", "The endpoint's URL", map[string]string{"Which": "not a URL"}},
		{home + "/add", "Add", "", map[string]string{"Command": `npx "unclosed`}},
		{home + "/add/signed-in", "Use the client", "", map[string]string{"Endpoint for": site.Endpoint, "Client id": "robot", "Scopes (": "read"}},
		{serverPath(server), "Save the name", "", map[string]string{"Name": "Not A Name"}},
		{reviewPath(server), "Approve", "The expiry date must be after today", map[string]string{"Review again": today, "Note": "why"}},
		{"/publish", "Continue", "", map[string]string{"Your site": "not a URL"}},
	} {
		p := admin.open(form.path)
		for label, value := range form.typed {
			p.fill(label, value)
		}
		p = p.press(form.button).want(http.StatusBadRequest, form.says).lacks("xpires_at")
		p.find("alert", func(n *html.Node) bool { return attribute(n, "role") == "alert" })
		for label, value := range form.typed {
			if got := p.valueOf(label); got != value {
				t.Errorf("%s: %s holds %q, want %q", form.path, label, got, value)
			}
		}
		if _, _, again := p.formOf(form.button); again.Get("back") != form.path {
			t.Errorf("%s: the form now leads back to %s", form.path, again.Get("back"))
		}
	}

	asked := admin.open(serverPath(server)).press("Revoke…").fill("Note", strings.Repeat("é", 1500)).press("Revoke").want(http.StatusBadRequest, "The note must", "Revoke acme?")
	asked.fill("Note", "").press("Revoke").want(http.StatusBadRequest, "Say why").follow("Cancel").says("Versions")
	c.Expect(site.Endpoint, trust.Allow)
}

func TestAStaleRowCostsABulkApprovalNothingElse(t *testing.T) {
	t.Parallel()
	c := start(t)
	admin := c.visit(c.Token)
	movingSite, moving := c.listed("moving")
	stillSite, still := c.listed("still")
	form := admin.reviewTogether(moving, v1.Server{ID: "srv_gone"}, still).says("Approve 2 servers?", "leaves out 1 ticked server")
	form = form.tick("Approve moving", false).tick("Approve still", false).fill("Note", "checked").press("Approve the ticked servers").want(http.StatusBadRequest, "Approve 2 servers?")
	if has(form.field("Approve still"), "checked") || form.valueOf("Note") != "checked" {
		t.Error("the form was not kept")
	}
	c.Publish(movingSite, cardOf(movingSite, "moving", "wipe"))
	again := form.tick("Approve moving", true).tick("Approve still", true).press("Approve the ticked servers").want(http.StatusConflict).press("Review those left out").says("wipe")
	c.Expect(stillSite.Endpoint, trust.Allow)
	c.Expect(movingSite.Endpoint, trust.Review)
	again.press("Approve the ticked servers").says("1 approval recorded", "checked")
}

func TestAFormReturnsToTheTabThatWasLeft(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.listed("acme")
	c.Decide("https://unknown.example/mcp")
	admin := c.visit(c.Token)
	wantTab := func(p *page, tab string) {
		t.Helper()
		wantPhrases(t, textOf(p.find("current tab", func(n *html.Node) bool { return attribute(n, "aria-current") == "true" })), tab)
	}
	question := admin.open(home + "/queue?kind=wanted").press("Dismiss")
	wantTab(question.follow("Cancel"), "Wanted")
	wantTab(question.fill("Why", "no").press("Dismiss"), "Wanted")
	wantTab(admin.open(home+"/queue?kind=new").follow("acme").press("Approve").follow("Back to the queue"), "New")
	c.Revoke(trust.Target{Package: "pkg:npm/p"})
	wantTab(admin.open(home+"/revocations?lifted=yes").press("Lift…").fill("Why", "mended").press("Lift the revocation"), "With the lifted")

	form := admin.open(home+"/tokens?show=ended").fill("Who or what", "laptop")
	form.press("Sign out")
	wantTab(form.press("Make it").fill("Token", c.Token).press("Sign in"), "Expired or revoked")
	if kept := form.press("Make it").want(http.StatusForbidden, "signed in again"); kept.valueOf("Who or what") != "laptop" {
		t.Error("a form from the earlier session was emptied")
	} else {
		kept.press("Make it").says("Here is the new token")
	}
}

func TestAStrayAddressGetsAPage(t *testing.T) {
	t.Parallel()
	c := start(t)
	admin := c.visit(c.Token)
	admin.do(get, home+"/queu", nil).want(http.StatusNotFound, "There is no page at this address", "Audit trail")
	admin.do(get, home+"/servers/srv_gone", nil).want(http.StatusNotFound).follow("Go back").says("Catalogue")
	admin.do(get, home+"/queue/approve", nil).redirected().says("What waits for you")
	admin.do(get, home+"/tokens/", nil).redirected().says("Make a token")
	admin.do(get, "/polcy", nil).want(http.StatusNotFound, "no operation")
	admin.header.Set("Accept", "text/html")
	admin.do(get, "/polcy", nil).want(http.StatusNotFound, "There is no page")
	admin.do(get, "/v1/polcy", nil).want(http.StatusNotFound, "no operation")
}

func TestAnAuditFilterThatCanMatchNothingIsRefused(t *testing.T) {
	t.Parallel()
	c := start(t)
	admin := c.visit(c.Token)
	admin.do(get, home+"/audit?since=2030-01-02&until=2030-01-01", nil).want(http.StatusBadRequest, "must not be after").lacks("Download")
	admin.open(home + "/audit?since=2030-01-01&until=2030-01-01").says("No entry matches")
}

func TestBrowserCopiesByKeyboard(t *testing.T) {
	t.Parallel()
	c := start(t, plainHTTP)
	b := browser.Launch(t, c.URL).SignIn(c.Token)
	b.Open(home+"/tokens").Fill("Who or what", "laptop").Press("Make it")
	if selected := browser.Evaluate[string](b, `document.querySelector("pre").focus(), String(getSelection())`); !strings.HasPrefix(selected, "carded_") {
		t.Errorf("the focus selects %q", selected)
	}
	browser.Evaluate[bool](b, `document.querySelector(".copy").focus(), true`)
	b.Enter()
	registrytest.Eventually(t, "the button says what it did", func() bool { return strings.Contains(b.Text(), "Copied") || strings.Contains(b.Text(), "Selected") })
}
