package web_test

import (
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

// pressTwice sends a form twice at once, as a double click does, and then again, as a reload does.
func (p *page) pressTwice(label string) (answers []*page) {
	p.v.c.t.Helper()
	method, target, values := p.formOf(label)
	var responses [2]*httptest.ResponseRecorder
	var sending sync.WaitGroup
	for i := range responses {
		sending.Go(func() { responses[i] = p.v.send(method, target, values) })
	}
	sending.Wait()
	for _, response := range responses {
		answers = append(answers, p.v.read(target, response).redirected())
	}
	return append(answers, p.v.do(method, target, values).redirected())
}

var shownOnce = regexp.MustCompile(`class="secret[^>]*>([^<]+)`)

func TestEveryFormSentTwiceActsOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	admin := w.visit(w.Token)
	site, server := w.listed("acme")
	_, other := w.listed("other")
	signed, keyed, submitted := w.Site(), w.Site(), w.Site()
	signed.Sign(signed.Card(), sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v1"), time.Now())
	signer := w.Publish(signed, signed.Card())
	keyed.Handle("/mcp", mcptest.SignIn(mcptest.New("notes", "1").Stateless(), "key", "Bearer"))
	w.DecideOn("command", "npx -y p@latest")
	w.Decide("https://unknown.example/mcp")
	open := func(path string) *page { return admin.open(home + path) }
	entries := func() int { return len(registrytest.Get[v1.AuditList](w.Client, "/v1/audit?limit=1000").Entries) }

	var last *page
	sent := map[string]bool{}
	// Each says its phrase every time, shows the same secret, and adds so many entries to the trail.
	twice := func(form *page, button, phrase string, acts int) {
		t.Helper()
		_, target, _ := form.formOf(button)
		route := w.router.NewContext(nil, nil)
		w.router.Router().Find(post, target, route)
		sent[strings.Replace(route.Path(), "/public/", "/o/:org/", 1)] = true

		before, answers := entries(), form.pressTwice(button)
		for _, last = range answers {
			last.says(phrase).lacks(`role="alert"`)
			if got, want := shownOnce.FindString(last.Body.String()), shownOnce.FindString(answers[0].Body.String()); got != want {
				t.Errorf("%s shows %q and %q", button, got, want)
			}
		}
		if added := entries() - before; added != acts {
			t.Errorf("%s added %d entries to the trail, want %d", button, added, acts)
		}
	}

	twice(open("/add").fill("URL or domain", w.Site().URL), "Look it up", "No MCP server was found", 1)
	twice(open("/add").fill("Command", "npx -y q@1.0.0"), "Add", "Found 1 server", 1)
	twice(open("/add/signed-in").fill("Endpoint that takes", keyed.Endpoint).fill("Header", "Authorization").fill("Value", "Bearer key"), "Use the key", "credential is stored", 2)
	twice(last.press("Remove it…"), "Remove the credential", "credential is removed", 1)
	twice(last, "Crawl now", "The origin was crawled", 0)
	twice(last, "Check the site", "What to mend", 0)
	twice(last.press("Withdraw…"), "Withdraw the origin", "Withdrawn.", 1)

	twice(admin.open(reviewPath(server)).fill("Note", "no"), "Reject", "Rejected.", 1)
	twice(admin.open(reviewPath(server)), "Approve", "Approved.", 1)
	twice(admin.open(serverPath(server)).fill("Name", "tickets"), "Save the name", "name is saved", 1)
	twice(last.press("Revoke…").fill("Why", "it leaks"), "Revoke", "Revoked.", 1)
	twice(last.press("Lift…").fill("Why", "mended"), "Lift the revocation", "is lifted", 1)
	twice(admin.open(serverPath(server)).press("Withdraw approval…").fill("Why", "unused"), "Withdraw the approval", "Withdrawn.", 1)
	twice(open("/queue").tick("Select "+other.Name, true), "Review the ticked servers", "Approve 1 server?", 0)
	twice(last, "Approve the ticked servers", "1 approval recorded", 1)
	twice(open("/queue?kind=wanted"), "List and review", "Which release?", 0)
	twice(last.fill("Release to approve", "2.0.1"), "List and review", "Your ruling", 1)
	twice(last.press("Approve").follow("Server page").press("Retire…"), "Retire the release", "retirement is recorded", 1)
	twice(open("/queue?kind=wanted").press("Dismiss").fill("Why", "no"), "Dismiss", "Dismissed.", 1)
	pin := url.Values{"form_token": {admin.formToken()}, "digest": {signer.Digest.String()}}
	twice(admin.do(post, serverPath(signer)+"/pin-signer", pin), "Pin the signer", "names the signer", 2) // and the policy approves its server
	twice(open("/policy").fill("The policy", "max_age: 2h").press("Check and dry-run"), "Put it in force", "The policy is in force", 1)

	twice(open("/devices").fill("Which devices", "phones"), "Make it", "Here is the key", 1)
	twice(open("/devices").press("Revoke…"), "Revoke the device", "device is revoked", 1)
	twice(last.press("Revoke…"), "Revoke the key", "key is revoked", 1)
	twice(open("/tokens").fill("Who or what", "laptop"), "Make it", "Here is the new token", 1)
	twice(last.press("Revoke…"), "Revoke the token", "token is revoked", 1)
	twice(open("/webhooks").fill("URL", site.URL+"/alerts"), "Add it", "Here is the secret", 1)
	twice(last, "Send a test", "is queued", 0)
	if tests := strings.Count(last.Body.String(), `class="grow">webhook.test`); tests != 1 {
		t.Errorf("%d tests were sent", tests)
	}
	twice(open("/webhooks").press("Delete…"), "Delete the webhook", "webhook is deleted", 1)
	twice(open("/connect"), "Make a registry URL", "Give hosts this", 1)
	twice(last.press("Replace the URL…"), "Replace it", "Give hosts this", 1)
	base, err := url.Parse(shownOnce.FindStringSubmatch(last.Body.String())[1])
	noError(t, err)
	admin.open(base.Path + "/v0.1/servers")
	twice(last.press("Turn it off…"), "Turn it off", "turned off", 1)

	twice(admin.open("/publish").fill("Your site", submitted.URL), "Continue", "Prove that it is yours", 0)
	submitted.Put(proofPath, []byte(regexp.MustCompile(`carded-proof=[^<]+`).FindString(last.Body.String())))
	twice(last, "It is published", "Your origin is listed", 2)

	sent["/sign-in"], sent["/sign-out"] = true, true // they change the cookie, so each has its own test
	for _, route := range w.router.Routes() {
		if route.Method == post && strings.Contains(route.Name, "carded/web.") && !sent[strings.Replace(route.Path, "/public/", "/o/:org/", 1)] {
			t.Errorf("%s was not sent twice", route.Path)
		}
	}
}

func TestSigningInAndOutTwice(t *testing.T) {
	t.Parallel()
	c := start(t)
	v := c.visit("")
	form := v.open("/sign-in").fill("Token", c.Token)
	for range 2 {
		form.press("Sign in").redirected().says("Sign out")
	}
	signedIn := v.open(home + "/servers")
	for range 2 {
		signedIn.press("Sign out").says("Sign in").lacks(`role="alert"`)
	}
}

func TestAnOldFormUndoesNothingThatCameSince(t *testing.T) {
	t.Parallel()
	c, admin, site, server := toReview(t)
	c.Approve(server)
	withdrawal := admin.open(serverPath(server)).press("Withdraw approval…").fill("Why", "unused")
	withdrawal.press("Withdraw the approval").lacks("more than once")
	c.Approve(server)
	withdrawal.press("Withdraw the approval").says("acted only the first time")
	c.Expect(site.Endpoint, trust.Allow)

	// A new page's form is a new act, even with the same words.
	admin.open(serverPath(server)).press("Withdraw approval…").fill("Why", "unused").press("Withdraw the approval").lacks("more than once")
	c.Expect(site.Endpoint, trust.Review)

	early := admin.open(home + "/connect")
	admin.open(home + "/connect").press("Make a registry URL")
	early.press("Make a registry URL").says("Replace the registry URL?")
}

func TestAFormActsOnceAcrossReplicasAndKeepsNoSecretInTheClear(t *testing.T) {
	t.Parallel()
	c := start(t)
	admin := c.visit(c.Token)
	form := admin.open(home+"/tokens").fill("Who or what", "laptop")
	secret := shownOnce.FindStringSubmatch(form.press("Make it").Body.String())[1]
	c.Replica(c.withPages)
	form.press("Make it").says(secret, "acted only the first time")
	if tables := c.TablesHolding(secret); len(tables) > 0 {
		t.Errorf("the token is in %v", tables)
	}
}
