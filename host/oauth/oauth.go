// Package oauth signs a host in to a remote MCP server with the user's browser, and
// keeps the tokens for the next start.
package oauth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/loopback"
)

// Config says how to sign in. Only Browse is needed.
type Config struct {
	// Browse shows a person the address at which to sign in. It must not wait for them.
	Browse func(address string)
	// ClientID names a registered OAuth client, and ClientSecret is its secret if it
	// has one. Without an id, a client is registered at each sign-in.
	ClientID, ClientSecret string
	// CallbackPort is the port in the redirect URI, http://127.0.0.1:PORT/callback.
	// By default it is a free one.
	CallbackPort uint16
	// CacheDir is where tokens are kept, in files that only the user can read.
	// With none they last as long as the handler.
	CacheDir string
	Logger   *slog.Logger
}

const (
	// personPatience is how long a person gets to sign in.
	personPatience = 5 * time.Minute
	// issuerPatience bounds one request to an authorization server.
	issuerPatience = 30 * time.Second
	callbackPath   = "/callback"
)

// Handler is an [auth.OAuthHandler] for one server. It listens on loopback only
// while a sign-in is under way.
type Handler struct {
	config Config
	tokens *tokenStore
}

// NewHandler returns the handler for the server at a URL, with any tokens that were kept for it.
func NewHandler(serverURL string, config Config) (*Handler, error) {
	server, err := card.ParseAddress(serverURL)
	if err != nil {
		return nil, err
	}
	if config.Browse == nil {
		return nil, errors.New("oauth: Config.Browse is not set")
	}
	return &Handler{config, openTokenStore(server, config)}, nil
}

// TokenSource implements [auth.OAuthHandler].
func (h *Handler) TokenSource(context.Context) (oauth2.TokenSource, error) { return h.tokens, nil }

// Authorize implements [auth.OAuthHandler].
func (h *Handler) Authorize(ctx context.Context, request *http.Request, refusal *http.Response) error {
	ctx, cancel := context.WithTimeout(ctx, personPatience)
	defer cancel()
	receiver, err := loopback.Listen(ctx, h.config.CallbackPort)
	if err != nil {
		return err
	}
	defer receiver.Close()
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL:         fmt.Sprintf("http://127.0.0.1:%d%s", receiver.Port(), callbackPath),
		RequestRefreshToken: true,
		Client:              &http.Client{Timeout: issuerPatience},
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			return h.fetchCode(ctx, receiver, args.URL)
		},
		// Asking for one more scope must not cost the others.
		ScopeFilter: func(wanted []string) []string {
			return slices.Compact(slices.Sorted(slices.Values(slices.Concat(wanted, h.tokens.scopes()))))
		},
		NewTokenSource: func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			h.tokens.set(session{client, token})
			return h.tokens, nil
		},
	}
	h.identify(config)
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return err
	}
	return handler.Authorize(ctx, request, refusal)
}

func (h *Handler) identify(config *auth.AuthorizationCodeHandlerConfig) {
	if h.config.ClientID == "" {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "carded guard", RedirectURIs: []string{config.RedirectURL},
			GrantTypes: []string{"authorization_code", "refresh_token"}, TokenEndpointAuthMethod: "none",
		}}
		return
	}
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: h.config.ClientID}
	if h.config.ClientSecret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: h.config.ClientSecret}
	}
}

// fetchCode sends the user to an address, and waits for the browser to come back.
func (h *Handler) fetchCode(ctx context.Context, receiver *loopback.Receiver, address string) (*auth.AuthorizationResult, error) {
	// The server chose the address, and a browser would open any kind.
	page, err := url.Parse(address)
	if err != nil || page.Scheme != "https" && page.Scheme != "http" {
		return nil, errors.New("the server's sign-in page is not on the web")
	}
	callback := loopback.Callback{Path: callbackPath, Parameter: "state", Secret: page.Query().Get("state")}
	answer, err := receiver.Await(ctx, callback, func() { h.config.Browse(address) })
	if err != nil {
		return nil, err
	}
	return &auth.AuthorizationResult{Code: answer.Code, State: callback.Secret, Iss: answer.Issuer}, nil
}
