package web_test

import (
	"net/http"
	"net/url"
	"slices"
	"testing"

	"golang.org/x/net/html"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/signin"
	"github.com/carded-mcp/carded/test/testkit/oidctest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func (p *page) wantIn(org string) *page {
	p.v.c.t.Helper()
	if got := textOf(p.find("switcher", func(n *html.Node) bool { return n.Data == "summary" })); got != org {
		p.v.c.t.Errorf("%s is in %s, want %s", p.path, got, org)
	}
	return p
}

func TestSomeoneInTwoOrganisationsHasTheRoleOfEach(t *testing.T) {
	t.Parallel()
	provider := oidctest.Start(t)
	c := start(t, plainHTTP, func(c *registrytest.Config) {
		c.Registry.OIDC = &signin.OIDC{Issuer: provider.Issuer(), ClientID: provider.ClientID, ClientSecret: provider.ClientSecret, GroupsClaim: "groups"}
		c.Registry.OIDC.Groups = []signin.Mapping{
			{Value: "staff", Role: v1.Host, Org: trust.DefaultOrg}, {Value: "lab", Role: v1.Admin, Org: "research"}, {Value: "sales", Role: v1.Admin, Org: "sales"},
		}
	})
	research := c.As(v1.Admin, "research")
	c.As(v1.Admin, "sales")
	signIn := func(next string) *page {
		v := c.visit("")
		provider.Next(oidctest.Member("staff", "lab"))
		callback, err := url.Parse(oidctest.NewBrowser(t).Get(v.do(get, "/auth/login?next="+next, nil).Header().Get("Location")).Location)
		noError(t, err)
		return v.do(get, callback.RequestURI(), nil).redirected()
	}

	form := signIn("/o/research/tokens").wantIn("research").fill("Who or what", "laptop")
	v := form.v
	v.open(home+"/servers").wantIn(trust.DefaultOrg).lacks("Audit trail", "/o/sales")
	form.press("Make it").says("Here is the new token")
	v.do(get, home+"/tokens", nil).want(http.StatusForbidden)
	v.do(get, "/o/sales/servers", nil).want(http.StatusForbidden)

	// Each organisation can end its own session, and signing out ends all.
	c.visit(research.Token).open("/o/research/audit?action=token").says(oidctest.Email).lacks(trust.DefaultOrg)
	for _, token := range registrytest.Get[v1.TokenList](research, "/v1/tokens").Tokens {
		if token.Name == oidctest.Email {
			research.Status(http.MethodDelete, "/v1/tokens/"+token.ID, nil)
		}
	}
	v.do(get, "/o/research/tokens", nil).want(http.StatusForbidden)
	v.open(home + "/servers")

	signedIn := signIn("/o/research/tokens")
	copied := &visitor{c: c, header: http.Header{}, cookies: slices.Clone(signedIn.v.cookies)}
	signedIn.press("Sign out")
	for _, path := range []string{home + "/servers", "/o/research/tokens"} {
		copied.do(get, path, nil).want(http.StatusSeeOther)
	}
}

func TestAnOperatorStaysInTheOrganisationAndSeesOnlyItsOrigins(t *testing.T) {
	t.Parallel()
	c := start(t)
	ours, theirs := c.Site(), c.Site()
	admin := c.As(v1.Admin, "research")
	admin.Publish(ours, ours.Card())
	foreign := c.As(v1.Admin, "sales").Publish(theirs, theirs.Card())
	shared, _ := c.listed("shared")
	operator := c.visit(c.Token)
	operator.header.Set("Accept", "text/html")

	origins := operator.open("/o/research/origins").lacks(theirs.URL)
	wantPhrases(t, origins.row(ours.URL), "Only for research")
	for _, path := range []string{"/reference", "/publish", "/nowhere", "/o/research/nowhere", "/o/research/servers/srv_gone", "/o/nowhere/servers"} {
		operator.do(get, path, nil).wantIn("research")
	}
	operator.do(get, "/o/research/origins/"+foreign.OriginID, nil).redirected().wantIn("sales").press("Revoke…").says("1 listed server")
	origins.follow("API reference").wantIn("research").says("/v1/orgs/research/decision")

	c.visit(admin.Token).open("/o/research/origins").follow(shared.URL).lacks("Withdraw")
}
