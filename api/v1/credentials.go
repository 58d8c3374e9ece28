package v1

import (
	"strings"
	"time"
)

// CredentialKind says how a credential was got.
type CredentialKind string

// The kinds of credential.
const (
	// CredentialSignIn is the tokens of an admin's sign-in in a browser.
	CredentialSignIn CredentialKind = "sign_in"
	// CredentialHeaders is headers that never change, such as an API key.
	CredentialHeaders CredentialKind = "headers"
	// CredentialClient is an OAuth client's own id and secret.
	CredentialClient CredentialKind = "client_credentials"
)

// Credential describes what an origin is crawled with. Its value is never shown.
type Credential struct {
	Kind     CredentialKind `json:"kind" enum:"sign_in,headers,client_credentials"`
	Endpoint string         `json:"endpoint" doc:"The only MCP endpoint that it is sent to."`
	Issuer   string         `json:"issuer,omitempty" doc:"The only authorization server that renews it."`
	Headers  []string       `json:"headers,omitempty" doc:"The names of its headers."`
	AddedBy  string         `json:"added_by"`
	AddedAt  time.Time      `json:"added_at"`
	// Problem and FailingSince are set from a crawl in which it failed until one in which it works.
	Problem      string    `json:"problem,omitempty" doc:"Why it fails, if it does."`
	FailingSince time.Time `json:"failing_since,omitzero"`
}

// Describe says in a few words what the credential is.
func (c Credential) Describe() string {
	switch c.Kind {
	case CredentialSignIn:
		return "a sign-in at " + c.Issuer
	case CredentialClient:
		return "client credentials at " + c.Issuer
	}
	return "a key in " + strings.Join(c.Headers, ", ")
}

// OAuthClient is a client that was registered with an authorization server beforehand.
type OAuthClient struct {
	ID     string `json:"id"`
	Secret string `json:"secret,omitempty"`
	Issuer string `json:"issuer,omitempty" doc:"The authorization server that it is registered with. If the MCP server names another, nothing is sent."`
}

// CredentialRequest gives an organisation's origin a credential that needs no browser.
type CredentialRequest struct {
	URL     string            `json:"url" doc:"An MCP endpoint, or a site or card that has only one."`
	Headers map[string]string `json:"headers,omitempty" doc:"Headers to send. Give either these or a client."`
	Client  OAuthClient       `json:"client,omitzero" required:"false" doc:"A client with a secret, for the client credentials grant."`
	Scopes  []string          `json:"scopes,omitempty" doc:"For a client. By default those that the server asks for."`
}

// ServerSignInRequest begins an admin's sign-in to a server.
type ServerSignInRequest struct {
	URL         string      `json:"url" doc:"An MCP endpoint, or a site or card that has only one."`
	RedirectURI string      `json:"redirect_uri" doc:"Where the caller receives the browser: https, or http on loopback."`
	Client      OAuthClient `json:"client,omitzero" required:"false" doc:"By default the registry registers one."`
	Scopes      []string    `json:"scopes,omitempty" doc:"By default those that the server asks for."`
}

// ServerSignIn is a sign-in that waits for the admin's browser.
type ServerSignIn struct {
	Address   string    `json:"address" doc:"The page to open."`
	State     string    `json:"state" doc:"What the browser brings back as state."`
	Endpoint  string    `json:"endpoint"`
	Issuer    string    `json:"issuer"`
	Scopes    []string  `json:"scopes"`
	ExpiresAt time.Time `json:"expires_at"`
}

// ServerSignInAnswer is the query that the browser brought to the redirect URI.
type ServerSignInAnswer struct {
	State  string `json:"state"`
	Code   string `json:"code,omitempty"`
	Issuer string `json:"iss,omitempty"`
	Error  string `json:"error,omitempty"`
}
