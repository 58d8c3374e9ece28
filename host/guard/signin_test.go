package guard_test

import (
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/guard"
	"github.com/carded-mcp/carded/host/oauth"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/oauthtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// signInWorld has a server that was approved with one issuer, the scope read and the tool read.
type signInWorld struct {
	*world
	url, id string
	issuer  *oauthtest.Issuer
	server  *oauthtest.Resource
}

func newSignInWorld(t *testing.T) signInWorld {
	t.Parallel()
	w := signInWorld{world: newWorld(t), issuer: oauthtest.New(t)}
	w.server = w.issuer.Protect(mcptest.New("notes", "1", mcptest.Tools("read")...).Stateful(), "read")
	site := httptest.NewServer(w.server)
	t.Cleanup(site.Close)
	w.url = site.URL + "/mcp"
	w.id = w.CrawlOne(w.url).ID
	w.approve(w.id, trust.Terms{})
	w.ReportTools(w.url, mcptest.Tools("read")...)
	w.approve(w.id, trust.Terms{})
	return w
}

func (w signInWorld) handler() auth.OAuthHandler {
	handler, err := oauth.NewHandler(w.url, oauth.Config{Browse: oauthtest.Browse})
	check(w.t, err)
	return handler
}

func (w signInWorld) awaitReportOf(kind card.Kind, name string) {
	registrytest.Eventually(w.t, "the guard has reported "+name, func() bool {
		return slices.ContainsFunc(w.Review(w.id).Reported, func(f v1.ReportedFact) bool { return f.Kind == kind && f.Key == name })
	})
}

func TestAnotherIssuerWaitsForItsApproval(t *testing.T) {
	for name, open := range map[string]func(signInWorld) client{
		"Remote": func(w signInWorld) client { return w.connect(guard.Remote(w.url, nil, w.handler())) },
		"Transport": func(w signInWorld) client {
			return connect(w.t, w.guard.Transport(host.Remote(w.url), &mcp.StreamableClientTransport{Endpoint: w.url, OAuthHandler: w.handler()}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, other := newSignInWorld(t), oauthtest.New(t)
			w.server.Change(func(p *oauthtest.Protection) { p.Issuers = []*oauthtest.Issuer{other} })
			c := open(w)
			c.wantTools("carded_server_not_approved")
			wantRefusal(t, c.call("read"), "issuer or scope")
			w.awaitLog(other.URL)
			w.awaitReportOf(card.KindAuthorizationServer, other.URL)
			if got := other.Requests("/"); len(got) > 0 {
				t.Fatalf("the issuer was contacted: %v", got)
			}
			w.approve(w.id, trust.Terms{})
			<-c.changes
			c.wantTools("read")
			check(t, c.call("read"))
		})
	}
}

func TestAStepUpWaitsForItsApproval(t *testing.T) {
	w := newSignInWorld(t)
	c := w.connect(guard.Remote(w.url, nil, w.handler()))
	check(t, c.call("read"))
	w.server.Change(func(p *oauthtest.Protection) { p.Required = []string{"admin"} })
	wantRefusal(t, c.call("read"), "OAuth scope that is not approved")
	w.awaitReportOf(card.KindScope, "admin")
	w.approve(w.id, trust.Terms{})
	check(t, c.call("read"))
	if got := w.issuer.Requests("/authorize"); len(got) != 2 || got[1].Form.Get("scope") != "admin read" {
		t.Errorf("the sign-ins were %v", got)
	}
}

func TestMonitorModeReportsAScopeAndAsksForIt(t *testing.T) {
	w := newSignInWorld(t)
	w.guard.Monitor = true
	w.server.Change(func(p *oauthtest.Protection) { p.Required = []string{"admin"} })
	check(t, w.connect(guard.Remote(w.url, nil, w.handler())).call("read"))
	w.awaitLog("would leave out")
	w.awaitReportOf(card.KindScope, "admin")
}
