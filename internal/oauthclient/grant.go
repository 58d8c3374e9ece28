package oauthclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/carded-mcp/carded/card"
)

// Grant is a finished sign-in. It can be kept as JSON, which holds secrets. Its refresh
// token and its client's secret go to its TokenEndpoint alone, whatever a server says later.
type Grant struct {
	Issuer        string       `json:"issuer"`
	TokenEndpoint string       `json:"token_endpoint"`
	Resource      string       `json:"resource"`
	Client        Registration `json:"client"`
	// Scopes are those that were asked for, without an [OfflineAccess] that we added.
	Scopes []string `json:"scopes,omitempty"`
	// ByClientCredentials means that no person signed in, and that a refresh asks anew.
	ByClientCredentials bool `json:"by_client_credentials,omitzero"`

	AccessToken  string `json:"access_token,omitempty"`
	RefreshToken string `json:"refresh_token,omitempty"`
	// Expiry is zero if the issuer gave none.
	Expiry time.Time `json:"expiry,omitzero"`
}

// Token returns the access token, which goes to a server as a bearer token.
func (g Grant) Token() *oauth2.Token {
	return &oauth2.Token{AccessToken: g.AccessToken, TokenType: "Bearer", RefreshToken: g.RefreshToken, Expiry: g.Expiry}
}

// Fresh reports whether the access token will last for some seconds more.
func (g Grant) Fresh() bool { return g.Token().Valid() }

// ErrRefused means that asking again will not help, and somebody must sign in anew.
// After any other error a grant is as good as it was.
var ErrRefused = errors.New("the authorization server refused")

// refusal is an [ErrRefused] with its OAuth error code.
type refusal struct{ code string }

func (r refusal) Error() string { return fmt.Sprintf("%v: %s", ErrRefused, card.Quote(r.code)) }
func (r refusal) Unwrap() error { return ErrRefused }

// ClientCredentials signs in as the identity's registered client, without a person.
func (c Client) ClientCredentials(ctx context.Context, r Request) (Grant, error) {
	if r.Identity.ClientID == "" || r.Identity.ClientSecret == "" {
		return Grant{}, errors.New("client credentials are a client's id and its secret")
	}
	grant := r.grantFor(r.registered())
	grant.ByClientCredentials = true
	return c.Refresh(ctx, grant)
}

// Refresh returns the grant with a new access token. The old refresh token may then be
// spent, so the caller lets only one refresh run at a time, and keeps what it returns.
func (c Client) Refresh(ctx context.Context, g Grant) (Grant, error) {
	switch {
	case g.ByClientCredentials:
		form := url.Values{"grant_type": {"client_credentials"}}
		if len(g.Scopes) > 0 {
			form.Set("scope", strings.Join(g.Scopes, " "))
		}
		return c.requestToken(ctx, g, form)
	case g.RefreshToken == "":
		return Grant{}, fmt.Errorf("%w to give a refresh token, and the sign-in has run out", ErrRefused)
	}
	form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.RefreshToken}}
	refreshed, err := c.requestToken(ctx, g, form)
	if errors.Is(err, refusal{"invalid_target"}) && g.Resource != "" {
		// Entra ID takes no resource in a refresh. The token is then for that of the sign-in.
		g.Resource = ""
		return c.requestToken(ctx, g, form)
	}
	return refreshed, err
}

// requestToken posts a form to the grant's token endpoint. Where the issuer has not said
// how it takes a secret, it tries both ways, and the grant remembers the one that worked.
func (c Client) requestToken(ctx context.Context, g Grant, form url.Values) (Grant, error) {
	if g.Client.Secret != "" && g.Client.AuthMethod == "" {
		g.Client.AuthMethod = authBasic
		granted, err := c.postForm(ctx, g, form)
		if !errors.Is(err, ErrRefused) || errors.Is(err, refusal{"invalid_grant"}) {
			return granted, err
		}
		g.Client.AuthMethod = authPost
	}
	return c.postForm(ctx, g, form)
}

func (c Client) postForm(ctx context.Context, g Grant, form url.Values) (Grant, error) {
	// Of x/oauth2's flows, only this one takes any grant type and further parameters.
	config := clientcredentials.Config{ClientID: g.Client.ID, TokenURL: g.TokenEndpoint, EndpointParams: maps.Clone(form), AuthStyle: oauth2.AuthStyleInParams}
	if g.Client.AuthMethod != authNone {
		config.ClientSecret = g.Client.Secret
	}
	if g.Client.AuthMethod == authBasic && g.Client.Secret != "" {
		config.AuthStyle = oauth2.AuthStyleInHeader
	}
	if g.Resource != "" {
		config.EndpointParams.Set("resource", g.Resource)
	}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, c.poster()))
	if err != nil {
		return Grant{}, fmt.Errorf("cannot get a token from %s: %w", card.Quote(cmp.Or(g.Issuer, g.TokenEndpoint)), explainTokenError(err))
	}
	g.AccessToken, g.RefreshToken, g.Expiry = token.AccessToken, cmp.Or(token.RefreshToken, g.RefreshToken), token.Expiry
	return g, nil
}

// explainTokenError leaves out the answer's body, which may repeat a secret or address a model.
func explainTokenError(err error) error {
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return withoutURL(err)
	}
	switch status, code := answer.Response.StatusCode, answer.ErrorCode; {
	case isOutage(status):
		return statusError(status)
	case code == "temporarily_unavailable" || code == "server_error" || code == "slow_down":
		return fmt.Errorf("it answered %s", code)
	case code != "" || status == http.StatusBadRequest || status == http.StatusUnauthorized:
		return refusal{cmp.Or(code, http.StatusText(status))}
	case status/100 == 3:
		return errors.New("it redirects, and no credential follows a redirect")
	default:
		return statusError(status)
	}
}
