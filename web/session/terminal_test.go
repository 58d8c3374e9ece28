package session_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/signin"
	"github.com/carded-mcp/carded/test/testkit/oidctest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

func (s *site) terminalPage(port, verifier string) string {
	return s.at(v1.SignInTerminalPath + "?" + url.Values{"port": {port}, "challenge": {oauth2.S256ChallengeFromVerifier(verifier)}}.Encode())
}

// terminalAnswer returns the loopback address that the browser is sent to, unvisited.
func (s *site) terminalAnswer(b *oidctest.Browser, verifier string, claims oidctest.Claims) string {
	s.t.Helper()
	s.provider.Next(claims)
	answer := b.Follow(b.Follow(b.Do(http.MethodPost, s.terminalPage("50000", verifier)))).Location
	if !strings.HasPrefix(answer, "http://127.0.0.1:50000/?") {
		s.t.Fatalf("the browser is sent to %q", answer)
	}
	return answer
}

// program is a client without a token.
func (s *site) program() registrytest.Client {
	client := s.Client
	client.URL, client.Token = s.server.URL, ""
	return client
}

func (s *site) wantCodeRefused(code, verifier string) {
	s.t.Helper()
	if status := s.program().Status(http.MethodPost, v1.SignInTokenPath, v1.SignInCode{Code: code, Verifier: verifier}); status != http.StatusUnauthorized {
		s.t.Errorf("the code with the verifier %q got %d, want 401", verifier, status)
	}
}

func TestTerminalCodeNeedsItsVerifier(t *testing.T) {
	s := start(t, settings{})
	b, verifier := s.browser(), oauth2.GenerateVerifier()
	code := parameter(t, s.terminalAnswer(b, verifier, admin), "code")
	s.wantSignedOut(b)
	for _, wrong := range []string{"", "wrong", oauth2.S256ChallengeFromVerifier(verifier)} {
		s.wantCodeRefused(code, wrong)
	}
	wantPage(t, b.Do(http.MethodPost, s.at(signin.LinkPath+"?code="+code)), http.StatusForbidden, "unknown")
	s.wantCodeRefused(parameter(t, s.link(), "code"), "")
	s.wantSessions(0)

	other := s.replica()
	client := other.program()
	client.Token = registrytest.Post[v1.NewToken](client, v1.SignInTokenPath, v1.SignInCode{Code: code, Verifier: verifier}).Secret
	if actor := registrytest.Get[access.Actor](client, "/v1/whoami"); actor.Name != oidctest.Email || actor.Role != v1.Admin {
		t.Errorf("the token is %+v", actor)
	}
	s.wantCodeRefused(code, verifier)

	late := parameter(t, s.terminalAnswer(b, verifier, admin), "code")
	s.Advance(2 * time.Minute)
	s.wantCodeRefused(late, verifier)
}

func TestTerminalLearnsOfARefusal(t *testing.T) {
	s := start(t, settings{})
	answer := s.terminalAnswer(s.browser(), "verifier", oidctest.Member("sales"))
	if !strings.Contains(parameter(t, answer, "error"), "none of your groups") || parameter(t, answer, "code") != "" {
		t.Errorf("the answer is %s", answer)
	}
}

func TestTerminalRequestIsChecked(t *testing.T) {
	s := start(t, settings{})
	b, page := s.browser(), s.terminalPage("50000", "verifier")
	wantPage(t, b.Get(page), http.StatusOK, "only if you have just run carded login")
	for _, port := range []string{"", "0", "65536", "-1", "80@other.example", "80/path", "other.example:80"} {
		wantPage(t, b.Do(http.MethodPost, s.terminalPage(port, "verifier")), http.StatusBadRequest, "incomplete")
	}
	wantPage(t, b.Do(http.MethodPost, withParameter(t, page, "challenge", "")), http.StatusBadRequest, "incomplete")
	if answer := b.Do(http.MethodPost, withParameter(t, page, "challenge", "short")).Location; !strings.Contains(parameter(t, answer, "error"), "challenge") {
		t.Errorf("a short challenge leads to %s", answer)
	}
	for _, body := range []string{"", "[]", `{"code":"` + strings.Repeat("a", 10_000) + `"}`} {
		if status := s.program().Status(http.MethodPost, v1.SignInTokenPath, []byte(body)); status != http.StatusBadRequest {
			t.Errorf("the body %.20q got %d, want 400", body, status)
		}
	}
}
