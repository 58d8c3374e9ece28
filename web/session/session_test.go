package session_test

import (
	"net/http"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/oidctest"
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
