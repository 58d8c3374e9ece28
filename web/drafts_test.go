package web_test

import (
	"strings"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/browser"
	"github.com/carded-mcp/carded/trust"
)

// pressSignedOut sends a tab's form after its session has ended, and signs in again.
func (c *console) pressSignedOut(b *browser.Tab, button string) *browser.Tab {
	c.t.Helper()
	b.NewTab().Open(home).Press("Sign out")
	b.Press(button).Says("nothing was done")
	if kept := browser.Evaluate[string](b, `sessionStorage.getItem("draft")`); strings.Contains(kept, "hunter2") || strings.Contains(kept, "form_token") {
		c.t.Errorf("the browser keeps a secret in %s", kept)
	}
	return b.Fill("Token", c.Token).Press("Sign in").Await("check the form, and send it again")
}

func TestBrowserBringsBackAWholeFormAfterSigningIn(t *testing.T) {
	t.Parallel()
	c := start(t, plainHTTP)
	site, server := c.listed("acme", "get", "put")
	b := browser.Launch(t, c.URL).SignIn(c.Token)

	c.pressSignedOut(b.Open(reviewPath(server)).Choose("Only the ticked tools").Choose("put").Fill("Note", "reads only"), "Approve")
	c.Expect(site.Endpoint, trust.Review)
	b.Press("Approve").Says("reads only")
	c.wantTools(site, trust.Allow, "get", "search")

	c.pressSignedOut(b.Open(serverPath(server)).Press("Revoke…").Fill("Why", "it leaks"), "Revoke")
	c.Expect(site.Endpoint, trust.Allow)
	b.Press("Revoke").Says("it leaks")
	c.Expect(site.Endpoint, trust.Deny)

	c.pressSignedOut(b.Open(home+"/policy").Fill("The policy", "max_age: 5h"), "Check and dry-run").Press("Check and dry-run").Press("Put it in force")
	if policy := c.Text(c.OrgPath("/policy")); !strings.Contains(policy, "max_age: 5h") {
		t.Errorf("the policy is %s", policy)
	}

	c.pressSignedOut(b.Open(home+"/webhooks").Fill("URL", "https://hooks.example/hunter2").Choose("Something is revoked"), "Add it")
	if browser.Evaluate[bool](b, `document.querySelector("[value='revocation.added']").checked`) {
		t.Error("an event that was unticked is ticked again")
	}
}

func TestBrowserPutsNoDraftOverAPolicyThatItHasNotShown(t *testing.T) {
	t.Parallel()
	c := start(t, plainHTTP)
	b := browser.Launch(t, c.URL).SignIn(c.Token)
	wantText := func(want string) {
		t.Helper()
		if got := browser.Evaluate[string](b, `document.querySelector("textarea").value`); got != want {
			t.Errorf("the editor has %q, want %q", got, want)
		}
	}

	b.Open(home+"/policy").Fill("The policy", "max_age: 5h").Press("Check and dry-run").Back()
	wantText("max_age: 5h")
	b.Press("Check and dry-run")
	c.enact("grace: 1h")
	b.Back()
	wantText("grace: 1h")

	b.Fill("The policy", "\nmax_age: 5h")
	c.enact("grace: 2h")
	c.pressSignedOut(b, "Check and dry-run").Says("put version 2 in force")
	wantText("grace: 1h\nmax_age: 5h")
}
