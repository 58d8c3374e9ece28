package session_test

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/oidctest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func (s *site) paste(b *oidctest.Browser, token string) oidctest.Page {
	b.Header.Set("Pasted", token)
	defer b.Header.Del("Pasted")
	return b.Do(http.MethodPost, s.at("/paste"))
}

func TestSignOutRevokesTheSession(t *testing.T) {
	s := start(t, settings{})
	b := s.browser()
	copied := s.holding(s.signIn(b, "", admin))
	s.wantActor(copied, oidctest.Email, v1.Admin, trust.DefaultOrg)
	for range 2 {
		wantPage(t, b.Do(http.MethodPost, s.at("/leave")), http.StatusOK, "")
	}
	s.wantSignedOut(b)
	s.wantSignedOut(copied)
}

func TestPastedToken(t *testing.T) {
	s := start(t, settings{withoutOIDC: true})
	b, token := s.browser(), s.As(v1.Host, "research").Token
	wantPage(t, s.paste(b, ""), http.StatusUnauthorized, "empty")
	wantPage(t, s.paste(b, "wrong"), http.StatusUnauthorized, "unknown")
	s.wantSignedOut(b)

	s.paste(b, token)
	s.wantActor(b, "host", v1.Host, "research")
	b.Do(http.MethodPost, s.at("/leave"))
	s.wantSignedOut(b)

	s.paste(b, token) // signing out left it in force
	actor := s.wantActor(b, "host", v1.Host, "research")
	s.Status(http.MethodDelete, "/v1/tokens/"+actor.TokenID, nil)
	s.wantSignedOut(b)
}

func TestOtherSitesCannotUseTheCookie(t *testing.T) {
	s := start(t, settings{})
	b := s.browser()
	s.signIn(b, "", admin)
	link, err := s.Core.SignIns.Link(t.Context())
	noError(t, err)
	for _, from := range []string{"cross-site", "same-site"} {
		b.Header.Set("Sec-Fetch-Site", from)
		for _, address := range []string{s.at("/me"), s.at("/leave"), s.at("/paste"), link, s.terminalPage("50000", "verifier")} {
			wantPage(t, b.Do(http.MethodPost, address), http.StatusForbidden, "another site")
		}
		s.wantActor(b, oidctest.Email, v1.Admin, trust.DefaultOrg)
	}
	b.Header.Set("Sec-Fetch-Site", "same-origin")
	wantPage(t, b.Do(http.MethodPost, s.at("/me")), http.StatusOK, oidctest.Email)
}

func (s *site) followLink(b *oidctest.Browser) oidctest.Page {
	link, err := s.Core.SignIns.Link(s.t.Context())
	noError(s.t, err)
	return b.Do(http.MethodPost, link)
}

func TestASignInEndsTheOneBefore(t *testing.T) {
	s := start(t, settings{})
	other, b := s.replica(), s.browser()
	methods := []func() oidctest.Page{
		func() oidctest.Page { return s.signIn(b, "", admin) },
		func() oidctest.Page { return s.followLink(b) },
		func() oidctest.Page { return s.paste(b, s.Token) },
	}
	for _, first := range methods {
		for _, second := range methods {
			earlier := s.holding(first())
			wantPage(t, earlier.Get(other.at("/me")), http.StatusOK, "")
			later := s.holding(second())
			s.wantSignedOut(earlier)
			wantPage(t, s.paste(b, "wrong"), http.StatusUnauthorized, "")
			wantPage(t, later.Get(s.at("/me")), http.StatusOK, "")

			wantPage(t, b.Do(http.MethodPost, other.at("/leave")), http.StatusOK, "")
			s.Sync()
			s.wantSignedOut(later)
			other.wantSignedOut(earlier)
		}
	}
	if left := s.count("tokens WHERE starts_with(id, 'ses_') AND revoked_at IS NULL"); left > 0 {
		t.Errorf("%d sessions are left", left)
	}
}

func TestAPastedTokensSessionEndsWithIt(t *testing.T) {
	s := start(t, settings{withoutOIDC: true})
	other := s.replica()
	for name, end := range map[string]func(v1.NewToken){
		"revoked": func(token v1.NewToken) { s.Status(http.MethodDelete, "/v1/tokens/"+token.ID, nil) },
		"expired": func(v1.NewToken) { s.Advance(time.Hour) },
	} {
		b := s.browser()
		token := registrytest.Post[v1.NewToken](s.Client, "/v1/tokens", v1.TokenRequest{Name: name, Role: v1.Admin, ExpiresAt: s.Clock.Now().Add(time.Hour)})
		s.paste(b, token.Secret)
		if actor := other.wantActor(b, name, v1.Admin, trust.DefaultOrg); actor.TokenID != token.ID {
			t.Errorf("the session acts as %s, want %s", actor.TokenID, token.ID)
		}
		end(token)
		s.Sync()
		s.wantSignedOut(b)
		other.wantSignedOut(b)
		if listed := registrytest.Get[v1.TokenList](s.Client, "/v1/tokens").Tokens; len(listed) != 1 {
			t.Errorf("%s: in force are %+v", name, listed)
		}
	}

	b := s.browser()
	s.paste(b, s.Token)
	_, err := s.Core.Accounts.Bootstrap(t.Context(), rand.Text())
	noError(t, err)
	s.wantSignedOut(b)
}

func TestACookieAndATokenDoNotStandForEachOther(t *testing.T) {
	s := start(t, settings{withoutOIDC: true})
	cookie := s.paste(s.browser(), s.Token).Cookies[0]
	secret, err := base64.RawURLEncoding.DecodeString(cookie.Value)
	noError(t, err)
	thief := s.Client
	thief.Token = string(secret)
	if status := thief.Status(http.MethodGet, "/v1/tokens", nil); status != http.StatusUnauthorized {
		t.Errorf("the cookie as a token gets %d", status)
	}

	cookie.Value = base64.RawURLEncoding.EncodeToString([]byte(s.Token)) // as the first release set it
	released := s.holding(oidctest.Page{Cookies: []*http.Cookie{cookie}})
	s.wantSignedOut(released)
	released.Do(http.MethodPost, s.at("/leave"))
	s.Queue() // the token is still in force
}
