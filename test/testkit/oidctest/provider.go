// Package oidctest has an identity provider and a browser for tests of sign-in.
// Both keep to loopback.
package oidctest

import (
	"maps"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
)

// Provider signs in whoever is next, without asking.
type Provider struct {
	*mockoidc.MockOIDC
	// Down makes every endpoint answer 503.
	Down atomic.Bool
}

// Start runs a provider until the test ends.
func Start(t testing.TB) *Provider {
	t.Helper()
	mock, err := mockoidc.NewServer(nil)
	check(t, err)
	p := &Provider{MockOIDC: mock}
	var serial sync.Mutex // the mock does not guard its sessions
	check(t, mock.AddMiddleware(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if p.Down.Load() {
				http.Error(w, "down", http.StatusServiceUnavailable)
				return
			}
			serial.Lock()
			defer serial.Unlock()
			next.ServeHTTP(w, r)
		})
	}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, mock.Start(listener, nil))
	t.Cleanup(func() { mock.Server.Close() })
	return p
}

// Claims go into an ID token, over those that make it valid.
type Claims map[string]any

// The person that [Member] describes.
const (
	Subject = "subject-1"
	Email   = "member@acme.example"
)

// Member returns the claims of someone with a verified address.
func Member(groups ...string) Claims {
	return Claims{"email": Email, "email_verified": true, "groups": groups}
}

// With returns the claims with one more, or one replaced.
func (c Claims) With(name string, value any) Claims {
	c = maps.Clone(c)
	c[name] = value
	return c
}

// Next says who signs in next.
func (p *Provider) Next(claims Claims) { p.QueueUser(user(claims)) }

type user Claims

func (user) ID() string { return Subject }

func (u user) Userinfo([]string) ([]byte, error) { return json.Marshal(u) }

func (u user) Claims(_ []string, valid *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	claims := jwt.MapClaims{
		"iss": valid.Issuer, "sub": valid.Subject, "aud": valid.Audience,
		"iat": valid.IssuedAt, "exp": valid.ExpiresAt, "nonce": valid.Nonce,
	}
	maps.Copy(claims, u)
	return claims, nil
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
