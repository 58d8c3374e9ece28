package registrytest

import (
	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/oauthtest"
)

// RedirectURI is given for sign-ins whose browser a test stands in for. Nothing goes there.
const RedirectURI = "http://127.0.0.1/callback"

// SetKey gives the organisation's own origin at a URL a bearer token.
func (c Client) SetKey(url, key string) v1.Origin {
	c.tb.Helper()
	return Post[v1.Origin](c, c.OrgPath("/credentials"), v1.CredentialRequest{URL: url, Headers: map[string]string{"Authorization": "Bearer " + key}})
}

// BeginSignIn signs in to a server as far as the browser's return.
func (c Client) BeginSignIn(url string) v1.ServerSignInAnswer {
	c.tb.Helper()
	begun := Post[v1.ServerSignIn](c, c.OrgPath("/server-sign-ins"), v1.ServerSignInRequest{URL: url, RedirectURI: RedirectURI})
	answer := oauthtest.Answer(c.tb, begun.Address)
	return v1.ServerSignInAnswer{State: answer.Get("state"), Code: answer.Get("code"), Issuer: answer.Get("iss")}
}

// SignIn gives the organisation's own origin at a URL the credential of a sign-in.
func (c Client) SignIn(url string) v1.Origin {
	c.tb.Helper()
	return Post[v1.Origin](c, "/v1/server-sign-ins/finish", c.BeginSignIn(url))
}
