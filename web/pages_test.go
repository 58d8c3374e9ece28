package web_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/net/html"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestPolicyEditor(t *testing.T) {
	t.Parallel()
	c := start(t)
	site, server := c.listed("acme")
	c.Approve(server)
	admin := c.visit(c.Token)
	const draft = "require:\n  forbid_scopes: [\"issues:*\"]\n"

	wrong := admin.open(home+"/policy").lacks("Put it in force").fill("The policy", "max_age: 1h\nrequier: {}\n").
		press("Check and dry-run").want(http.StatusBadRequest, "requier").lacks("Put it in force")
	if editor := wrong.field("The policy"); attribute(editor, "aria-invalid") != "true" || textOf(editor) != "max_age: 1h requier: {}" {
		t.Errorf("the editor holds %q with %v", textOf(editor), editor.Attr)
	}
	edited := wrong.fill("The policy", "max_age: 1h\n").press("Check and dry-run").says("0 decisions would change").
		fill("The policy", draft).press("Put it in force").says("Nothing was saved", "1 decision would change", "acme")
	c.Expect(site.Endpoint, trust.Allow)

	late := admin.open(home+"/policy").fill("The policy", "max_age: 2h\n").press("Check and dry-run")
	edited.fill("Note", "no issues").press("Put it in force").says("The policy is in force", "no issues")
	for range 2 {
		late = late.press("Put it in force").want(http.StatusConflict, "Nothing was saved", "operator put version 1 in force", "no issues")
		wantPhrases(t, textOf(late.find("their change", func(n *html.Node) bool { return n.Data == "ins" })), "forbid_scopes")
		c.Expect(site.Endpoint, trust.Deny)
	}
	late.tick("My text has", true).press("Put it in force").says("The policy is in force")
	c.Expect(site.Endpoint, trust.Allow)
}

func TestTokens(t *testing.T) {
	t.Parallel()
	c := start(t)
	admin, host := c.visit(c.Token), c.Client
	admin.open(home+"/tokens").fill("Who or what", "laptop").fill("Expires", "2001-01-01").press("Make it").want(http.StatusBadRequest)
	admin.open(home+"/tokens").fill("Who or what", "root").fill("Role", "operator").press("Make it").want(http.StatusBadRequest)
	made := admin.open(home+"/tokens").fill("Who or what", "laptop").press("Make it").says("not shown again")
	host.Token = textOf(made.find("secret", func(n *html.Node) bool { return n.Data == "pre" }))
	question := admin.open(home + "/tokens").says("laptop").lacks(host.Token).press("Revoke…").says("Revoke the token laptop?")
	if actor, err := c.Core.Accounts.Authenticate(host.Token); err != nil || actor.Role != v1.Host || actor.Org != trust.DefaultOrg {
		t.Errorf("the token is %+v, %v", actor, err)
	}
	question.press("Revoke the token").says("The token is revoked").lacks("laptop")
	if status := host.Status(get, "/v1/servers", nil); status != http.StatusUnauthorized {
		t.Errorf("the revoked token gets %d", status)
	}
}

func TestWebhooks(t *testing.T) {
	t.Parallel()
	c := start(t)
	admin, receiver := c.visit(c.Token), c.Site()
	receiver.Handle("/hook/private-path", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	admin.open(home+"/webhooks").fill("URL", "nonsense").press("Add it").want(http.StatusBadRequest)
	made := admin.open(home+"/webhooks").fill("URL", receiver.URL+"/hook/private-path").press("Add it").says("not shown again")
	secret := textOf(made.find("secret", func(n *html.Node) bool { return n.Data == "pre" }))
	log := admin.open(home+"/webhooks").lacks(secret, "private-path").press("Send a test").says("is queued")
	registrytest.Eventually(t, "the test is delivered", func() bool { return strings.Contains(textOf(admin.open(log.path).root), "delivered") })
	if got := receiver.Requests(); len(got) != 1 || got[0].Header.Get("Webhook-Signature") == "" {
		t.Errorf("the receiver got %v", got)
	}
	admin.open(home + "/webhooks").press("Delete…").press("Delete the webhook").says("The webhook is deleted").lacks(receiver.URL)
}

func TestCatalogue(t *testing.T) {
	t.Parallel()
	c := start(t)
	site, first := c.listed("first", "transfer_funds")
	c.Approve(first)
	var cards []string
	many := c.Site()
	for i := range 55 {
		cards = append(cards, fmt.Sprintf(`{"name":"legacy-%02d","remotes":[{"type":"sse","url":"%s/%[1]d/sse"}]}`, i, many.URL))
	}
	many.Put(registrytest.CardPath, []byte(`{"servers":[`+strings.Join(cards, ",")+`]}`))
	c.Crawl(many.URL)
	admin := c.visit(c.Token)
	search := func(label, value string) *page { return admin.open(home+"/servers").fill(label, value).press("Search") }

	for _, query := range []string{"FIRST", "transfer_f", "issues:read", site.Endpoint} {
		search("Search", query).says("first").lacks("legacy-")
	}
	search("Decision", "allow").says("first").lacks("legacy-")
	search("Signature", "valid").says("No server matches")
	one := search("Transport", "sse").lacks(site.Endpoint)
	two := one.follow("Next page").lacks(site.Endpoint, "Next page")
	names := regexp.MustCompile(`legacy-\d\d`)
	seen := map[string]int{}
	for _, name := range names.FindAllString(textOf(one.root)+textOf(two.root), -1) {
		seen[name]++
	}
	if len(seen) != len(cards) || len(names.FindAllString(textOf(two.root), -1)) != 5 {
		t.Errorf("two pages list %v", seen)
	}
	two.follow("First page").says("Next page")
	admin.do(get, home+"/servers?cursor=nonsense", nil).want(http.StatusBadRequest)
	admin.open(home + "/queue").follow("Next page").says("legacy-")
}

func TestAddingAndConnecting(t *testing.T) {
	t.Parallel()
	c := start(t)
	admin := c.visit(c.As(v1.Admin, trust.DefaultOrg).Token)
	admin.open(home+"/add").fill("URL or domain", "ftp://127.0.0.1").press("Look it up").want(http.StatusBadRequest)
	admin.open(home+"/add").fill("Command or package", "npx -y @acme/mcp@1.2.3").press("Add").says("Found 1 server")
	for _, item := range c.Queue() {
		admin.open(reviewPath(*item.Server)).press("Approve").says("Approved.")
	}
	if d := c.DecideOn("command", "npx -y @acme/mcp@1.2.3"); d.Verdict != trust.Allow {
		t.Errorf("the command gets %+v", d)
	}
	admin.open(home + "/connect/claude-code").says("@acme/mcp@1.2.3")

	made := admin.open(home + "/connect").press("Make a registry URL").says("not shown again")
	path := regexp.MustCompile(`/r/[\w-]+`).FindString(made.Body.String()) + "/v0.1/servers"
	c.visit("").open(path)
	admin.open(home + "/connect").press("Turn it off…").press("Turn it off").says("turned off")
	if status := c.visit("").send(get, path, nil).Code; status/100 != 4 {
		t.Errorf("the old URL gives %d", status)
	}
}

func TestReferenceListsEveryOperationAndNeedsNoNetwork(t *testing.T) {
	t.Parallel()
	c := start(t)
	v := c.visit("")
	reference := v.open("/reference")
	described := registrytest.Get[struct {
		Paths map[string]struct{} `json:"paths"`
	}](c.Client, "/openapi.json")
	if len(described.Paths) < 20 {
		t.Fatalf("only %d paths are described", len(described.Paths))
	}
	for path := range described.Paths {
		reference.says(path)
	}
	for n := range reference.root.Descendants() {
		switch target := attribute(n, "href") + attribute(n, "src"); {
		case strings.HasPrefix(target, "#"):
			reference.find(target, func(n *html.Node) bool { return attribute(n, "id") == target[1:] })
		case strings.HasPrefix(target, "/static/"):
			v.open(target)
		case target != "" && !strings.HasPrefix(target, "/"):
			t.Errorf("the reference leads to %s", target)
		}
	}
	v.do(get, "/static/missing.css", nil).want(http.StatusNotFound)
}

func TestAWantedAddressWithAHiddenPartNeedsTheRealOne(t *testing.T) {
	t.Parallel()
	c := start(t)
	site := c.Site()
	c.Expect(site.URL+"/s/SECRETKEY123456/mcp", trust.Deny)
	form := c.visit(c.Token).open(home + "/queue").lacks("SECRETKEY").follow("Add").says("get the real address")
	form.press("Look it up").want(http.StatusBadRequest, "get the real address")
	if origins := registrytest.Get[v1.OriginList](c.Client, "/v1/origins").Origins; len(origins) > 0 {
		t.Errorf("added %v", origins)
	}
}

func TestWantedServersCanBeAddedOrDismissed(t *testing.T) {
	t.Parallel()
	c := start(t)
	admin, site := c.visit(c.Token), c.Site()
	c.As(v1.Host, trust.DefaultOrg).Expect(site.Endpoint, trust.Deny)
	registrytest.Eventually(t, "the question is queued", func() bool { return len(c.Queue()) == 1 })
	if got := attribute(admin.open(home+"/queue").follow("Add").field("URL or domain"), "value"); got != site.Endpoint {
		t.Errorf("the form offers %q", got)
	}
	admin.open(home+"/queue").press("Dismiss").fill("Why", "not ours").press("Dismiss").says("Dismissed.").lacks(site.Endpoint)
	c.Expect(site.Endpoint, trust.Deny)
}

func TestThePreviewOfASiteShowsWhatIsThenDenied(t *testing.T) {
	t.Parallel()
	c := start(t)
	site := c.Site()
	c.Approve(c.Publish(site, site.Card()))
	admin := c.visit(c.Token)
	form := admin.open(home + "/revocations")
	set(form.find("option", func(n *html.Node) bool { return n.Data == "option" && attribute(n, "value") == "origin" }), "selected", "", true)
	form.fill("Which", site.Endpoint).press("See what it affects…").says("1 listed server", "every address on").
		fill("Why", "it leaks").press("Revoke").says("Revoked.", "It denies 1 listed server")
	c.Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
}

func TestTheQueueCountsTheChangesThatItLeavesOut(t *testing.T) {
	t.Parallel()
	c := start(t)
	site := c.Site()
	listed := site.Card()
	c.Approve(c.Publish(site, listed))
	for i := range 1500 {
		listed.Tools = append(listed.Tools, fmt.Sprint("tool_", i))
	}
	server, admin := c.Publish(site, listed), c.visit(c.Token)
	admin.open(home+"/queue").says("and 1400 more changes", "and 1496 more changes")
	admin.open(home + "/servers/" + server.ID).says("and 1400 more changes")
}
