package registry_test

import (
	"cmp"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestGrowthInAnyMetadataThatAHostAccepts(t *testing.T) {
	t.Parallel()
	const (
		root   = "/.well-known/oauth-protected-resource"
		scope  = `"scopes_supported":["admin"]`
		parent = `{"resource":"SITE/api",` + scope
	)
	r := registrytest.Start(t)
	// SITE stands for the site's URL. Each body is served only for exactly that path and query.
	for name, test := range map[string]struct {
		endpoint, challenge, place, body string
		redirected                       bool
		status                           int
		rule                             string
	}{
		"a parent path":          {place: root + "/api/mcp", body: parent + "}"},
		"a parent at the root":   {place: root, body: `{"resource":"SITE/api/",` + scope + "}"},
		"an issuer":              {place: root, body: `{"resource":"SITE/api","authorization_servers":["https://login.example"]}`, rule: "authorization_server.added"},
		"with the query":         {endpoint: "?team=a", place: root + "/api/mcp?team=a", body: parent + "}"},
		"without the query":      {endpoint: "?team=a", place: root + "/api/mcp", body: parent + "}"},
		"with the slash":         {endpoint: "/", place: root + "/api/mcp/", body: parent + "}"},
		"without the slash":      {endpoint: "/", place: root + "/api/mcp", body: parent + "}"},
		"named by the challenge": {challenge: "/about?v=1", place: "/about?v=1", body: parent + "}"},
		"beside the named one":   {challenge: "/modest", place: root + "/api/mcp", body: parent + "}"},
		"of a redirect's target": {redirected: true, place: root + "/v2/mcp", body: `{"resource":"SITE/v2",` + scope + "}"},
		"a repeated key":         {place: root, body: `{"resource":"SITE/other","resource":"SITE/api","scopes_supported":[],` + scope + "}"},
		"a cut emoji":            {place: root, body: parent + `,"resource_name":"a\ud83d"}`},
		"members of a card":      {place: root, body: parent + `,"tools":[],"transport":"http"}`},
		"a backslash":            {place: root, body: `{"resource":"SITE\\api",` + scope + "}"},
		"another success":        {place: root, body: parent + "}", status: http.StatusNonAuthoritativeInfo},
		"too deep for us":        {place: root, body: parent + `,"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "}", rule: "unreadable.added"},
	} {
		site, challenge := r.Site(), "Bearer"
		if test.challenge != "" {
			challenge += ` resource_metadata="` + site.URL + test.challenge + `"`
		}
		site.Put("/modest", []byte(`{"resource":"`+site.URL+`"}`))
		protected := mcptest.SignIn(nil, "", challenge)
		site.Handle("/v2/mcp", protected)
		if test.redirected {
			protected = http.RedirectHandler("/v2/mcp", http.StatusTemporaryRedirect)
		}
		site.Handle("/api/mcp", protected)
		site.Handle("/api/mcp/", protected)
		endpoint := site.URL + "/api/mcp" + test.endpoint
		r.Approve(r.CrawlOne(endpoint))
		r.Expect(endpoint, trust.Allow)

		site.Fallback(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if req.RequestURI != test.place {
				http.NotFound(w, req)
				return
			}
			w.WriteHeader(cmp.Or(test.status, http.StatusOK))
			_, _ = io.WriteString(w, strings.ReplaceAll(test.body, "SITE", site.URL))
		}))
		r.Crawl(endpoint)
		decision := r.Decide(endpoint)
		t.Run(name, func(t *testing.T) {
			if decision.Verdict != trust.Review {
				t.Fatalf("the verdict is %s", decision.Verdict)
			}
			wantChange(t, decision, card.Rule(cmp.Or(test.rule, "scope.added")))
		})
	}
}
