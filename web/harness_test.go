package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"github.com/carded-mcp/carded/api"
	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/web"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// home is where the default organisation's pages are.
const home = "/o/" + trust.DefaultOrg

const proofPath = "/.well-known/carded-proof.txt"

// console is a registry with its pages mounted as `carded serve` mounts them.
type console struct {
	*registrytest.Registry
	t      testing.TB
	router *echo.Echo
}

func start(t testing.TB, options ...registrytest.Option) *console {
	t.Helper()
	c := &console{t: t}
	c.Registry = registrytest.Start(t, append(options, c.withPages)...)
	return c
}

// withPages mounts the pages on a replica, and sends visitors there.
func (c *console) withPages(config *registrytest.Config) {
	config.API.Pages = func(router *echo.Echo, described *huma.OpenAPI) {
		c.router = router
		web.Mount(router, web.Config{Registry: config.API.Registry, Logger: config.API.Logger, ClientOf: api.ClientOf, OpenAPI: described})
	}
}

func (c *console) enact(policy string) {
	c.t.Helper()
	_, err := c.In(c.Org).SetPolicy(c.t.Context(), []byte(policy), "", nil)
	noError(c.t, err)
}

// plainHTTP gives the registry a public URL for which its cookies need no TLS.
func plainHTTP(c *registrytest.Config) { c.Registry.Issuer = "http://127.0.0.1" }

func openToPublishers(c *registrytest.Config) { c.Registry.Open.Submissions = true }

// listed adds a site with its ordinary card, under a name and with more tools.
func (c *console) listed(name string, tools ...string) (*registrytest.Site, v1.Server) {
	c.t.Helper()
	site := c.Site()
	return site, c.Publish(site, cardOf(site, name, tools...))
}

func cardOf(site *registrytest.Site, name string, tools ...string) registrytest.Card {
	card := site.Card()
	card.Name, card.Tools = name, append(card.Tools, tools...)
	return card
}

// publisherOf proves control of a site, and returns its publisher's token.
func (c *console) publisherOf(site *registrytest.Site) string {
	c.t.Helper()
	operator, err := c.Core.Accounts.Authenticate(c.Token)
	noError(c.t, err)
	challenge, err := c.Core.Publishers.Submit(operator, "", site.URL)
	noError(c.t, err)
	site.Put(proofPath, []byte(challenge.Proof))
	_, err = c.Core.Publishers.Verify(c.t.Context(), operator, "", site.URL, challenge.Token)
	noError(c.t, err)
	return challenge.Token
}

// wantTools checks that a host may use exactly these tools.
func (c *console) wantTools(site *registrytest.Site, verdict trust.Verdict, names ...string) {
	c.t.Helper()
	c.Expect(site.Endpoint, verdict)
	var decision struct {
		Tools map[string][]string `json:"allowed_tools"`
	}
	noError(c.t, json.Unmarshal([]byte(c.Text(c.DecisionPath(site.Endpoint))), &decision))
	ok := len(decision.Tools) == len(names)
	for _, name := range names {
		ok = ok && decision.Tools[name] != nil
	}
	if !ok {
		c.t.Fatalf("the allowed tools are %v, want %v", decision.Tools, names)
	}
}

func serverPath(s v1.Server) string { return home + "/servers/" + s.ID }

func reviewPath(s v1.Server) string { return serverPath(s) + "/review" }

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantPhrases ignores how white space falls.
func wantPhrases(t testing.TB, text string, phrases ...string) {
	t.Helper()
	text = squeezed(text)
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Fatalf("no %q in: %.3000s", phrase, text)
		}
	}
}

func squeezed(text string) string { return strings.Join(strings.Fields(text), " ") }

const (
	get  = http.MethodGet
	post = http.MethodPost
)
