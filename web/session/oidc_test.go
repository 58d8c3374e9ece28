package session_test

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/labstack/echo/v4"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/signin"
	"github.com/carded-mcp/carded/test/testkit/oidctest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/web/session"
)

var admin = oidctest.Member("admins")

func TestSessionIsAnOrdinaryToken(t *testing.T) {
	s := start(t, settings{})
	b := s.browser()
	s.wantSignedOut(b)
	if page := s.signIn(b, "?next="+url.QueryEscape("/servers?q=a"), admin); page.Location != "/servers?q=a" {
		t.Errorf("the sign-in ended at %q: %s", page.Location, page.Body)
	}
	actor := s.wantActor(b, oidctest.Email, v1.Admin, trust.DefaultOrg)
	wantPage(t, b.Get(s.at("/v1/whoami")), http.StatusUnauthorized, "needs a token")

	tokens := registrytest.Get[v1.TokenList](s.Client, "/v1/tokens").Tokens
	if !slices.ContainsFunc(tokens, func(token v1.Token) bool { return token.ID == actor.TokenID }) {
		t.Errorf("the session is not among %v", tokens)
	}
	trail, err := s.Core.Trail.List(t.Context(), actor, actor.Org, v1.AuditFilter{Subject: actor.TokenID}, paging.Page{})
	noError(t, err)
	if len(trail.Entries) != 1 || trail.Entries[0].Actor != oidctest.Email || !strings.Contains(trail.Entries[0].Note, oidctest.Subject) {
		t.Errorf("the audit trail has %+v", trail.Entries)
	}
	s.Status(http.MethodDelete, "/v1/tokens/"+actor.TokenID, nil)
	s.wantSignedOut(b)

	s.signIn(b, "", admin)
	s.Advance(11 * time.Hour)
	s.wantActor(b, oidctest.Email, v1.Admin, trust.DefaultOrg)
	s.Advance(time.Hour)
	s.wantSignedOut(b)
}

func TestSignInAcrossReplicas(t *testing.T) {
	first := start(t, settings{})
	second := first.replica()
	b := first.browser()
	b.Get(strings.Replace(first.authorize(b, "", admin), first.server.URL, second.server.URL, 1))
	first.wantActor(b, oidctest.Email, v1.Admin, trust.DefaultOrg)
	second.wantActor(b, oidctest.Email, v1.Admin, trust.DefaultOrg)
}

func TestSignInMovesToThePublicHost(t *testing.T) {
	public := start(t, settings{})
	other := public.replica()
	b := public.browser()
	moved := b.Get(other.at(session.LoginPath + "?next=/review"))
	if !strings.HasPrefix(moved.Location, public.at(session.LoginPath)) || parameter(t, moved.Location, "next") != "/review" {
		t.Fatalf("moved to %q", moved.Location)
	}
	// A proxy that rewrites the Host header brings the request back.
	again := b.Get(strings.Replace(moved.Location, public.server.URL, other.server.URL, 1))
	if !strings.HasPrefix(again.Location, public.provider.AuthorizationEndpoint()) {
		t.Errorf("moved again, to %q", again.Location)
	}
}

func TestCookieAttributes(t *testing.T) {
	for _, https := range []bool{false, true} {
		s := start(t, settings{https: https})
		b := s.browser()
		cookies := s.signIn(b, "", admin).Cookies
		s.wantActor(b, oidctest.Email, v1.Admin, trust.DefaultOrg)
		for _, c := range append(cookies, b.Get(s.at(session.LoginPath)).Cookies...) {
			if !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || c.Path != "/" || c.Domain != "" || c.Secure != https || strings.HasPrefix(c.Name, "__Host-") != https {
				t.Errorf("with https %t: %s", https, c.Raw)
			}
		}
	}
}

func TestCallbackMustMatchTheAttempt(t *testing.T) {
	s := start(t, settings{})
	begin := func() (b *oidctest.Browser, login oidctest.Page, callback string) {
		b = s.browser()
		s.provider.Next(admin)
		login = b.Get(s.at(session.LoginPath))
		return b, login, b.Follow(login).Location
	}
	b, login, callback := begin()
	if parameter(t, login.Location, "code_challenge_method") != "S256" {
		t.Errorf("no PKCE in %s", login.Location)
	}

	// Without the cookie, with another's, or with the wrong state.
	wantPage(t, s.browser().Get(callback), http.StatusBadRequest, "no sign-in under way")
	other, _, otherCallback := begin()
	wantPage(t, other.Get(callback), http.StatusBadRequest, "not for the sign-in")
	wantPage(t, b.Get(withParameter(t, callback, "state", "")), http.StatusBadRequest, "not for the sign-in")
	wantPage(t, b.Get(withParameter(t, callback, "state", "wrong")), http.StatusBadRequest, "not for the sign-in")

	// With an edited cookie.
	edited := *login.Cookies[0]
	attempt, err := base64.RawURLEncoding.DecodeString(edited.Value)
	noError(t, err)
	content, err := base64.RawURLEncoding.DecodeString(string(attempt))
	noError(t, err)
	attempt = base64.RawURLEncoding.AppendEncode(nil, []byte(strings.Replace(string(content), `"return":"/"`, `"return":"/other"`, 1)))
	edited.Value = base64.RawURLEncoding.EncodeToString(attempt)
	wantPage(t, s.holding(oidctest.Page{Cookies: []*http.Cookie{&edited}}).Get(callback), http.StatusBadRequest, "not for the sign-in")

	// With a made-up code, or that of another attempt.
	wantPage(t, s.holding(login).Get(withParameter(t, callback, "code", "wrong")), http.StatusForbidden, "did not accept")
	wantPage(t, s.holding(login).Get(withParameter(t, callback, "code", parameter(t, otherCallback, "code"))), http.StatusForbidden, "did not accept")
	s.wantSessions(0)

	// None of that spoiled the attempt, which works once.
	wantPage(t, b.Get(callback), http.StatusSeeOther, "")
	wantPage(t, b.Get(callback), http.StatusBadRequest, "no sign-in under way")
	wantPage(t, s.holding(login).Get(callback), http.StatusForbidden, "did not accept")

	// With the nonce of that earlier attempt.
	wantPage(t, s.signIn(s.browser(), "", admin.With("nonce", parameter(t, login.Location, "nonce"))), http.StatusForbidden, "not valid")

	late, _, lateCallback := begin()
	s.Advance(signin.AttemptLifetime)
	wantPage(t, late.Get(lateCallback), http.StatusBadRequest, "took too long")
	s.wantSessions(1)

	for _, secret := range []string{parameter(t, callback, "code"), s.provider.ClientSecret} {
		if strings.Contains(s.Log.String(), secret) {
			t.Errorf("the log has %q", secret)
		}
	}
}

func TestInvalidIDTokens(t *testing.T) {
	s := start(t, settings{})
	for name, claims := range map[string]oidctest.Claims{
		"expired":          admin.With("exp", time.Now().Add(-time.Hour).Unix()),
		"wrong audience":   admin.With("aud", "another-client"),
		"another's token":  admin.With("aud", []string{s.provider.ClientID, "another-client"}).With("azp", "another-client"),
		"wrong issuer":     admin.With("iss", "https://issuer.example"),
		"wrong nonce":      admin.With("nonce", "wrong"),
		"no nonce":         admin.With("nonce", ""),
		"no subject":       admin.With("sub", ""),
		"subject with NUL": admin.With("sub", "a\x00b"),
	} {
		page := s.signIn(s.browser(), "", claims)
		t.Run(name, func(t *testing.T) { wantPage(t, page, http.StatusForbidden, "ID token") })
	}
	s.wantSessions(0)
}

func TestUnverifiedEmailNamesNobody(t *testing.T) {
	s := start(t, settings{})
	b := s.browser()
	s.signIn(b, "", admin.With("email_verified", false))
	s.wantActor(b, oidctest.Subject, v1.Admin, trust.DefaultOrg)
}

func TestGroupsDecideTheOrganisation(t *testing.T) {
	s := start(t, settings{})
	b, both := s.browser(), oidctest.Member("research", "admins")
	wantPage(t, s.signIn(b, "", oidctest.Member("sales")), http.StatusForbidden, "none of your groups")
	wantPage(t, s.signIn(b, "?org=research", admin), http.StatusForbidden, "none of your groups")
	wantPage(t, s.signIn(b, "?org=research", both), http.StatusForbidden, "does not exist")
	wantPage(t, b.Get(s.at(session.LoginPath+"?org=%00")), http.StatusBadRequest, "organisation's name")
	s.wantSessions(0)

	registrytest.Post[v1.Organization](s.Client, "/v1/orgs", v1.OrganizationRequest{Name: "research"})
	s.signIn(b, "", both)
	s.wantActor(b, oidctest.Email, v1.Admin, trust.DefaultOrg)
	s.signIn(b, "?org=research", both)
	s.wantActor(b, oidctest.Email, v1.Host, "research")
}

func TestNextStaysOnTheSite(t *testing.T) {
	s := start(t, settings{})
	for _, next := range []string{
		"https://other.example/", "//other.example", "///other.example", `/\other.example`, `\\other.example`,
		"/\t/other.example", "/\n/other.example", " //other.example", "javascript:alert(1)", "other.example",
		"/\xff", "/" + strings.Repeat("a", 5000),
	} {
		if page := s.signIn(s.browser(), "?next="+url.QueryEscape(next), admin); page.Location != "/" {
			t.Errorf("next=%.40q ended at %q: %s", next, page.Location, page.Body)
		}
	}
}

func TestProviderErrorIsInertText(t *testing.T) {
	s := start(t, settings{})
	b := s.browser()
	refused := withParameter(t, s.authorize(b, "", admin), "error", "access_denied")
	refused = withParameter(t, refused, "error_description", "<script>alert(1)</script>\x1b[2J\u202e"+strings.Repeat("a", 5000))
	if page := s.browser().Get(refused); strings.Contains(page.Body, "script") {
		t.Errorf("a mere link puts its words on our page: %s", page.Body)
	}
	page := b.Get(refused)
	wantPage(t, page, http.StatusForbidden, "access_denied (<script>")
	if !strings.HasPrefix(page.Header.Get("Content-Type"), "text/plain") || page.Header.Get("X-Content-Type-Options") != "nosniff" ||
		strings.ContainsAny(page.Body, "\x1b\u202e") || len(page.Body) > 1000 {
		t.Errorf("the page is not inert: %v %q", page.Header, page.Body)
	}
	s.wantSessions(0)
}

func TestProviderOutage(t *testing.T) {
	first := start(t, settings{})
	first.provider.Down.Store(true)
	s := first.replica()
	s.Expect("https://mcp.acme.example/mcp", trust.Deny)
	b := first.browser()
	wantPage(t, b.Get(first.at(session.LoginPath)), http.StatusServiceUnavailable, "identity provider")

	first.provider.Down.Store(false)
	callback := first.authorize(b, "", admin)
	first.provider.Down.Store(true)
	wantPage(t, b.Get(callback), http.StatusServiceUnavailable, "identity provider")

	first.provider.Down.Store(false)
	first.signIn(b, "", admin)
	s.wantActor(b, oidctest.Email, v1.Admin, trust.DefaultOrg)
}

func TestStrangersStoreNothingAndAreSlowed(t *testing.T) {
	s := start(t, settings{})
	const rows = "(SELECT FROM tokens UNION ALL SELECT FROM audit UNION ALL SELECT FROM sign_in_codes) AS stored"
	before := s.count(rows)
	var page oidctest.Page
	registrytest.Eventually(t, "the client is limited", func() bool {
		page = s.browser().Get(s.at(session.LoginPath))
		return page.Status == http.StatusTooManyRequests
	})
	if after := s.count(rows); after != before || page.Header.Get("Retry-After") == "" {
		t.Errorf("%d rows became %d; the refusal has %v", before, after, page.Header)
	}
}

func TestCallerRendersThePages(t *testing.T) {
	s := start(t, settings{withoutOIDC: true, pages: session.Config{
		Refuse:  func(c echo.Context, status int, message string) error { return c.String(status, "ours: "+message) },
		Confirm: func(c echo.Context, p session.Prompt) error { return c.String(http.StatusOK, "ours: "+p.Title) },
	}})
	wantPage(t, s.browser().Get(s.at(session.LoginPath)), http.StatusNotFound, "ours: this registry has no identity provider")
	wantPage(t, s.browser().Get(s.at(signin.LinkPath)), http.StatusOK, "ours: Sign in")
}
