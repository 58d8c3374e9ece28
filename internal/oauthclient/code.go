package oauthclient

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"golang.org/x/oauth2"

	"github.com/carded-mcp/carded/card"
)

// OfflineAccess is the scope that asks for a refresh token. It gives no access to a server.
const OfflineAccess = "offline_access"

const challengeMethod = "S256"

// Request is a sign-in that the caller has settled on.
type Request struct {
	Resource Resource
	Issuer   Issuer
	Identity Identity
	// Scopes are asked for. With none the issuer gives its default.
	Scopes []string
	// RedirectURI is where the browser comes back. Client credentials need none.
	RedirectURI string
}

// scopesWithOfflineAccess never gives that scope alone, since it would displace the issuer's default.
func (r Request) scopesWithOfflineAccess() []string {
	if len(r.Scopes) == 0 || slices.Contains(r.Scopes, OfflineAccess) || !slices.Contains(r.Issuer.Scopes, OfflineAccess) {
		return r.Scopes
	}
	return append(slices.Clone(r.Scopes), OfflineAccess)
}

func (r Request) grantFor(client Registration) Grant {
	return Grant{Issuer: r.Issuer.ID, TokenEndpoint: r.Issuer.TokenEndpoint, Resource: r.Resource.ID, Client: client, Scopes: r.Scopes}
}

// Pending is a sign-in that waits for a person. It can be kept as JSON, and is as secret as a [Grant].
type Pending struct {
	// URL is where the person signs in.
	URL string `json:"url"`
	// State comes back with the browser.
	State       string `json:"state"`
	Verifier    string `json:"verifier"`
	RedirectURI string `json:"redirect_uri"`
	// NeedsIssuer means that the issuer has promised to name itself in the answer (RFC 9207).
	NeedsIssuer bool `json:"needs_issuer,omitzero"`
	// Grant lacks only its tokens.
	Grant Grant `json:"grant"`
}

// Begin starts a sign-in with a browser, and registers a client if it must. It adds
// [OfflineAccess] to the scopes where the issuer has that.
func (c Client) Begin(ctx context.Context, r Request) (Pending, error) {
	switch {
	case r.Issuer.AuthorizationEndpoint == "":
		return Pending{}, fmt.Errorf("the authorization server %s has no page at which to sign in", card.Quote(r.Issuer.ID))
	case !slices.Contains(r.Issuer.ChallengeMethods, challengeMethod):
		return Pending{}, fmt.Errorf("the authorization server %s does not offer PKCE with S256, which MCP requires", card.Quote(r.Issuer.ID))
	}
	client, err := c.identify(ctx, r)
	if err != nil {
		return Pending{}, err
	}
	p := Pending{State: rand.Text(), Verifier: oauth2.GenerateVerifier(), RedirectURI: r.RedirectURI, NeedsIssuer: r.Issuer.NamesItself, Grant: r.grantFor(client)}
	page, err := url.Parse(r.Issuer.AuthorizationEndpoint)
	if err != nil {
		return Pending{}, withoutURL(err)
	}
	// The endpoint's own query stays, but may not ask for scopes that the caller did not.
	query := page.Query()
	query.Del("scope")
	page.RawQuery, page.Fragment = query.Encode(), ""
	config := oauth2.Config{ClientID: client.ID, Endpoint: oauth2.Endpoint{AuthURL: page.String()}, RedirectURL: r.RedirectURI, Scopes: r.scopesWithOfflineAccess()}
	p.URL = config.AuthCodeURL(p.State, oauth2.S256ChallengeOption(p.Verifier), oauth2.SetAuthURLParam("resource", r.Resource.ID))
	return p, nil
}

// Answer is what the browser brought back: the parameters code, state and iss.
type Answer struct{ Code, State, Issuer string }

// Finish exchanges the code for tokens, if the answer is to this sign-in and from its issuer.
func (c Client) Finish(ctx context.Context, p Pending, answer Answer) (Grant, error) {
	switch {
	case p.State == "" || subtle.ConstantTimeCompare([]byte(answer.State), []byte(p.State)) != 1:
		return Grant{}, errors.New("the browser came back from another sign-in")
	case answer.Issuer == "" && p.NeedsIssuer:
		return Grant{}, fmt.Errorf("the answer does not name its issuer, though %s says that its answers do", card.Quote(p.Grant.Issuer))
	case answer.Issuer != "" && answer.Issuer != p.Grant.Issuer: // RFC 9207 compares them as written
		return Grant{}, fmt.Errorf("the answer is from the issuer %s, not from %s", card.Quote(answer.Issuer), card.Quote(p.Grant.Issuer))
	}
	return c.requestToken(ctx, p.Grant, url.Values{
		"grant_type": {"authorization_code"}, "code": {answer.Code}, "code_verifier": {p.Verifier}, "redirect_uri": {p.RedirectURI},
	})
}
