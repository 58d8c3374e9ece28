package web_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/signin"
	"github.com/carded-mcp/carded/test/testkit/oidctest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// route is one of the console's, with a request that those who may use it get through with.
type route struct {
	method, pattern string
	// allowed has a letter for each role that may: n for nobody, h for a host, a for an
	// admin, x for another organisation's admin, p for a publisher, o for the operator.
	allowed string
	query   url.Values
}

// world is an organisation with one of everything, all of it named secret.
type world struct {
	*console
	routes []route
	ids    map[string]string
	tokens map[rune]string
	// secrets are what no outsider may see.
	secrets []string
}

func newWorld(t *testing.T, options ...registrytest.Option) *world {
	w := &world{console: start(t, options...)}
	admin, site, public := w.As(v1.Admin, trust.DefaultOrg), w.Site(), w.Site()
	server := admin.Publish(site, cardOf(site, "secret-server"))
	admin.Approve(server)
	fact := registrytest.Get[v1.VersionDetail](admin, "/v1/servers/"+server.ID+"/versions/1").Facts[0]
	actor, err := w.Core.Accounts.Authenticate(admin.Token)
	noError(t, err)
	hook, err := w.Core.Alerts.AddWebhook(t.Context(), actor, admin.Org, v1.WebhookRequest{URL: site.URL + "/hook"})
	noError(t, err)
	token, err := w.Core.Accounts.CreateToken(t.Context(), actor, v1.TokenRequest{Name: "secret-token", Role: v1.Host, Org: admin.Org})
	noError(t, err)
	enrollment := admin.Enrollment(v1.EnrollmentRequest{Name: "laptops"})
	device, _ := admin.EnrollDevice(enrollment.Key, "laptop")
	w.tokens = map[rune]string{'n': "", 'h': token.Secret, 'a': admin.Token, 'x': w.As(v1.Admin, "other").Token, 'p': w.publisherOf(public), 'o': w.Token}
	w.ids = map[string]string{
		"servers": server.ID, "origins": server.OriginID, "webhooks": hook.ID, "tokens": token.ID,
		"enrollments": enrollment.ID, "devices": device.ID,
		"revocations": admin.Revoke(trust.Target{Package: "pkg:npm/secret-package"}).ID,
	}
	w.secrets = []string{"secret-", site.URL + "/", site.URL + "<"}

	const all, org, pub = "nhaxpo", "/o/:org", "/public"
	from, facts := url.Values{"from": {"1"}}, url.Values{"version": {"1"}, "fact": {fact.Fingerprint.String()}}
	target := url.Values{"kind": {"server"}, "target": {server.ID}}
	w.routes = []route{
		{get, "/sign-in", all, nil}, {get, "/reference", all, nil}, {get, "/publish", all, nil},
		{post, "/publish", "haxo", url.Values{"url": {public.URL}}},
		{post, "/publish/verify", "haxo", nil},
		{get, org, "hao", nil}, {get, org + "/revocations", "hao", nil},
		{get, org + "/connect", "hao", nil}, {get, org + "/connect/:format", "hao", nil},
		{get, org + "/servers", "hao", nil}, {get, pub + "/servers", "haxo", nil},
		{post, org + "/revocations", "ao", target}, {post, pub + "/revocations", "o", target},
		{post, pub + "/revocations/:id/lift", "", nil}, // the revocation is one organisation's
		{post, org + "/queue", "ao", url.Values{"server": {server.ID}}},
		{post, org + "/queue/approve", "ao", url.Values{"approval": {`{"server_id":"` + server.ID + `"}`}}},
	}
	for _, base := range []string{org, pub} {
		w.routes = append(w.routes,
			route{get, base + "/servers/:id", "hao", nil}, route{get, base + "/servers/:id/diff", "hao", from},
			route{get, base + "/servers/:id/fact", "hao", facts}, route{get, base + "/origins/:id", "ao", nil})
		for _, act := range []string{"crawl", "lint", "withdraw"} {
			w.routes = append(w.routes, route{post, base + "/origins/:id/" + act, "ao", nil})
		}
	}
	for path := range strings.FieldsSeq("add add/signed-in origins queue servers/:id/review inventory inventory.csv revocations/:id policy audit audit.csv audit.jsonl devices tokens webhooks webhooks/:id") {
		w.routes = append(w.routes, route{get, org + "/" + path, "ao", nil})
	}
	for path := range strings.FieldsSeq(`add add/signed-in origins/:id/credential/remove queue/dismiss queue/release queue/list servers/:id/review servers/:id/withdraw servers/:id/retire
		servers/:id/pin-signer
		policy revocations/:id/lift devices devices/:id/revoke enrollments/:id/revoke tokens tokens/:id/revoke webhooks webhooks/:id/test webhooks/:id/delete connect servers/:id/export-name`) {
		w.routes = append(w.routes, route{post, org + "/" + path, "ao", nil})
	}
	return w
}

// request sends a route's request for an organisation's pages.
func (w *world) request(v *visitor, r route, org, formToken string) *page {
	w.t.Helper()
	path := strings.NewReplacer(":org", org, ":format", "claude-code").Replace(r.pattern)
	for kind, id := range w.ids {
		path = strings.Replace(path, kind+"/:id", kind+"/"+id, 1)
	}
	if r.method == get {
		return v.do(get, path+"?"+r.query.Encode(), nil)
	}
	form, _ := url.ParseQuery(r.query.Encode()) // a copy, and never nil
	form.Set("form_token", formToken)
	return v.do(post, path, form)
}

func turnedAway(p *page) bool {
	return p.Code == http.StatusForbidden || p.Code == http.StatusNotFound || strings.HasPrefix(p.Header().Get("Location"), "/sign-in")
}

func TestEveryRouteForEveryRole(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// These have tests of their own.
	others := []string{"GET /", "POST /sign-in", "POST /sign-out", "GET /static/:name", "GET /server-sign-in", "GET /publish/proof"}
	for _, mounted := range w.router.Routes() {
		tested := slices.ContainsFunc(w.routes, func(r route) bool { return r.method == mounted.Method && r.pattern == mounted.Path })
		if strings.Contains(mounted.Name, "carded/web.") && !tested && !slices.Contains(others, mounted.Method+" "+mounted.Path) {
			t.Errorf("%s %s is not tested", mounted.Method, mounted.Path)
		}
	}
	for role, token := range w.tokens {
		v := w.visit(token)
		formToken := v.formToken()
		for _, r := range w.routes {
			p := w.request(v, r, trust.DefaultOrg, formToken)
			if allowed := strings.ContainsRune(r.allowed, role); allowed == turnedAway(p) || p.Code >= 500 || allowed && r.method == get && p.Code >= 400 {
				t.Errorf("%c: %s %s gives %d; allowed: %t", role, r.method, r.pattern, p.Code, allowed)
			}
			if strings.ContainsRune("nxp", role) {
				p.lacks(w.secrets...)
			}
			wantSafeHeaders(t, p)
		}
		if start := v.do(get, "/", nil).want(http.StatusSeeOther); v.do(get, start.Header().Get("Location"), nil).Code != http.StatusOK {
			t.Errorf("%c cannot open the start page", role)
		}
	}
	w.visit(w.Token).do(get, "/o/nowhere/add", nil).want(http.StatusNotFound)
}

func wantSafeHeaders(t *testing.T, p *page) {
	t.Helper()
	const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'; form-action 'self'"
	for name, want := range map[string]string{
		"Content-Security-Policy": policy, "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
	} {
		if got := p.Header().Get(name); got != want {
			t.Errorf("%s: %s is %q, want %q", p.path, name, got, want)
		}
	}
}

func TestAnotherOrganisationCannotUseOurIDsOnItsOwnPages(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v, before := w.visit(w.tokens['x']), w.Text(w.OrgPath("/audit"))
	formToken := v.formToken()
	for _, r := range w.routes {
		if !strings.Contains(r.pattern, ":id") && !strings.Contains(r.query.Encode(), w.ids["servers"]) {
			if r.method == get {
				w.request(v, r, "other", formToken).lacks(w.secrets...)
			}
			continue
		}
		for _, confirmed := range []string{"", "yes"} {
			r.query, _ = url.ParseQuery(r.query.Encode()) // a copy
			r.query.Set("confirmed", confirmed)
			r.query.Set("note", "why")
			r.query.Set("action", "approve")
			r.query.Set("reviewed", `{"server_id":"`+w.ids["servers"]+`"}`)
			r.query.Set("carried", "{}")
			if p := w.request(v, r, "other", formToken).lacks(w.secrets...); p.Code/100 != 4 {
				t.Errorf("%s %s gives %d", r.method, r.pattern, p.Code)
			}
		}
	}
	if after := w.Text(w.OrgPath("/audit")); after != before {
		t.Errorf("something was done: %s", after)
	}
}

func TestOpenCatalogueShowsOnlyWhatIsShared(t *testing.T) {
	t.Parallel()
	w := newWorld(t, func(c *registrytest.Config) { c.Registry.Open.Catalogue = true })
	_, shared := w.listed("shared-server")
	w.Approve(shared)
	v := w.visit("")
	v.open("/public/servers").follow("shared-server").says("search").lacks("approved by")
	for _, r := range w.routes {
		p := w.request(v, r, trust.DefaultOrg, "").lacks(w.secrets...)
		if open := strings.ContainsRune(r.allowed, 'n') || r.pattern == "/public/servers"; open == turnedAway(p) {
			t.Errorf("%s %s gives %d", r.method, r.pattern, p.Code)
		}
	}
}

func TestEveryPostRefusesForgery(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v := w.visit(w.Token)
	own, anothers := v.formToken(), w.visit(w.tokens['a']).formToken()
	before := w.Text(w.OrgPath("/audit"))
	for _, r := range append(w.routes, route{method: post, pattern: "/sign-out"}) {
		if r.method != post {
			continue
		}
		for _, forged := range []struct {
			formToken string
			header    http.Header
		}{
			{"", http.Header{}}, {anothers, http.Header{}},
			{own, http.Header{"Origin": {"https://other.test"}}},
			{own, http.Header{"Sec-Fetch-Site": {"cross-site"}}}, {own, http.Header{"Sec-Fetch-Site": {"same-site"}}},
		} {
			v.header = forged.header
			w.request(v, r, trust.DefaultOrg, forged.formToken).want(http.StatusForbidden)
		}
	}
	if after := w.Text(w.OrgPath("/audit")); after != before {
		t.Errorf("something was done: %s", after)
	}
	stranger := w.visit("")
	stranger.header.Set("Sec-Fetch-Site", "cross-site")
	stranger.do(post, "/sign-in", url.Values{"token": {w.Token}}).want(http.StatusForbidden)
}

func TestSignInAndOut(t *testing.T) {
	t.Parallel()
	c := start(t)
	stranger := c.visit("")
	form := stranger.open(stranger.do(get, home+"/policy", nil).want(http.StatusSeeOther).Header().Get("Location"))
	form.fill("Token", "wrong").press("Sign in").want(http.StatusForbidden)
	values := valuesOf(enclosing(form.fill("Token", c.Token).field("Token"), "form"))
	for next, want := range map[string]string{values.Get("next"): home + "/policy", "//other.test": "/"} {
		values.Set("next", next)
		if got := stranger.do(post, "/sign-in", values).Header().Get("Location"); got != want {
			t.Errorf("next=%s leads to %s, want %s", next, got, want)
		}
	}
	v := c.visit(c.Token)
	if k := v.cookies[0]; !k.Secure || !k.HttpOnly || k.SameSite != http.SameSiteLaxMode || !strings.HasPrefix(k.Name, "__Host-") || k.Path != "/" {
		t.Errorf("the cookie is %s", k)
	}
	if cleared := v.do(post, "/sign-out", url.Values{"form_token": {v.formToken()}}).Result().Cookies(); len(cleared) != 1 || cleared[0].MaxAge >= 0 {
		t.Errorf("signing out sets %v", cleared)
	}
}

func TestSignInWithAnIdentityProvider(t *testing.T) {
	t.Parallel()
	provider := oidctest.Start(t)
	c := start(t, plainHTTP, func(c *registrytest.Config) {
		c.Registry.OIDC = &signin.OIDC{
			Issuer: provider.Issuer(), ClientID: provider.ClientID, ClientSecret: provider.ClientSecret, GroupsClaim: "groups",
			Mappings: signin.Mappings{Groups: []signin.Mapping{{Value: "admins", Role: v1.Admin, Org: trust.DefaultOrg}}},
		}
	})
	signIn := func(group string) *page {
		v := c.visit("")
		link := v.open("/sign-in?next="+home+"/policy").find("link", func(n *html.Node) bool {
			return n.Data == "a" && textOf(n) == "Sign in with your organisation"
		})
		begun := v.do(get, attribute(link, "href"), nil).want(http.StatusSeeOther)
		v.cookies = begun.Result().Cookies()
		provider.Next(oidctest.Member(group))
		callback, err := url.Parse(oidctest.NewBrowser(t).Get(begun.Header().Get("Location")).Location)
		noError(t, err)
		answer := v.do(get, callback.RequestURI(), nil)
		v.cookies = answer.Result().Cookies()
		return answer
	}
	signIn("strangers").want(http.StatusForbidden, "Sign in with your organisation")
	answer := signIn("admins").want(http.StatusSeeOther)
	answer.v.open(answer.Header().Get("Location")).says("Check and dry-run").press("Sign out")
	answer.v.do(get, home, nil).want(http.StatusSeeOther) // the cookie that it kept is of no use
}
