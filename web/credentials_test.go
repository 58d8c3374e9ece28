package web_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/browser"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/oauthtest"
	"github.com/carded-mcp/carded/trust"
)

func TestBrowserSignsInToAServer(t *testing.T) {
	t.Parallel()
	c := start(t, plainHTTP)
	b := browser.Launch(t, c.URL).SignIn(c.Token)
	issuer, site, keyed := oauthtest.New(t), c.Site(), c.Site()
	live := mcptest.New("notes", "1", mcptest.Tool("search", "Finds notes.")).Stateless()
	site.Fallback(issuer.Protect(live, "read"))
	keyed.Handle("/mcp", mcptest.SignIn(live, "the-right-key", "Bearer"))

	b.Open(home+"/add").Fill("URL or domain", site.Endpoint).Press("Look it up").Says("asks for sign-in").Press("Crawl it signed in")
	b.Press("Begin the sign-in").Says(issuer.URL, "read").Press("Continue to sign in").Says("The credential is stored", "a sign-in at "+issuer.URL, "Visible to default")
	b.Press("notes").Says("search")

	issuer.Change(func(s *oauthtest.Settings) { s.Clients["robot"] = "robots-own-secret" })
	b.Open(home+"/add/signed-in").Fill("Endpoint for the client", site.Endpoint).Fill("Client id", "robot").Fill("Client secret", "not-its-secret")
	b.Press("Use the client").Says("invalid_client")
	b.Fill("Client secret", "robots-own-secret").Press("Use the client").Says("client credentials at " + issuer.URL)

	b.Open(home+"/add/signed-in").Fill("Endpoint that takes the key", keyed.Endpoint).Fill("Header", "Authorization").Fill("Value", "Bearer the-wrong-key")
	b.Press("Use the key").Says("Failing", "refused the credential with 401")
	b.Press("Replace it").Fill("Header", "Authorization").Fill("Value", "Bearer the-right-key").Press("Use the key").Says("a key in Authorization", "No failure is known")
	if page := browser.Evaluate[string](b, "document.documentElement.outerHTML"); strings.Contains(page, "the-right-key") {
		t.Error("the key is shown again")
	}
	b.Press("Remove it…").Press("Remove the credential").Says("The credential is removed")
}

func TestOnlyTheSessionThatBeganASignInFinishesIt(t *testing.T) {
	t.Parallel()
	c := start(t)
	issuer, site := oauthtest.New(t), c.Site()
	site.Fallback(issuer.Protect(mcptest.New("notes", "1").Stateless()))
	admin := c.As(v1.Admin, trust.DefaultOrg)
	begun, err := admin.In("").BeginServerSignIn(t.Context(), v1.ServerSignInRequest{URL: site.Endpoint, RedirectURI: c.URL + "/server-sign-in"})
	noError(t, err)
	answer := oauthtest.Answer(t, begun.Address)
	back := "/server-sign-in?" + url.Values{"state": {answer.Get("state")}, "code": {answer.Get("code")}, "iss": {answer.Get("iss")}}.Encode()

	for _, token := range []string{"", c.As(v1.Host, trust.DefaultOrg).Token, c.As(v1.Admin, trust.DefaultOrg).Token, c.Token} {
		if p := c.visit(token).do(get, back, nil); !turnedAway(p) {
			t.Errorf("another's session got %d", p.Code)
		}
	}
	own := c.visit(admin.Token)
	own.do(get, back, nil).want(http.StatusSeeOther)
	own.do(get, back, nil).want(http.StatusNotFound)
}
