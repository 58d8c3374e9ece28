// Package oauth signs a host in to a remote MCP server with the user's browser, and
// keeps the tokens for the next start. Behind a guard it uses only the issuers and
// scopes that were approved.
package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"golang.org/x/oauth2"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/oauthclient"
)

// Config says how to sign in. Only Browse is needed.
type Config struct {
	// Browse shows a person the address at which to sign in. It must not wait for them.
	Browse func(address string)
	// ClientID names a registered OAuth client, and ClientSecret is its secret if it
	// has one. Without an id, a client is registered at each sign-in.
	ClientID, ClientSecret string
	// ClientIssuer is the only authorization server at which that client is used. By
	// default a secret is bound to the approved issuer if there is just one, and else
	// to the first with which it is used. That is remembered in the CacheDir.
	ClientIssuer string
	// ClientMetadataURL is where a Client ID Metadata Document is hosted. Where there
	// is no ClientID, it is used at the issuers that take one.
	ClientMetadataURL string
	// CallbackPort is the port in the redirect URI, http://127.0.0.1:PORT/callback.
	// By default it is a free one.
	CallbackPort uint16
	// RedirectURI is for a client that was registered with another one on 127.0.0.1 or
	// localhost. If it has no port, it gets that one.
	RedirectURI string
	// Scopes are asked for in place of those that the server advertises. They need approval like those.
	Scopes []string
	// CacheDir is where sign-ins are kept, in files that only the user can read. Their
	// tokens are in the system's keyring where there is one. With no CacheDir they last
	// as long as the handler.
	CacheDir string
	// NoKeyring keeps the tokens in those files too.
	NoKeyring bool
	Logger    *slog.Logger
}

func (c Config) check() error {
	switch {
	case c.Browse == nil:
		return errors.New("oauth: Config.Browse is not set")
	case c.ClientID == "" && c.ClientIssuer != "":
		return errors.New("a client's issuer needs the client's id")
	}
	if err := oauthclient.CheckMetadataURL(c.ClientMetadataURL); err != nil && c.ClientMetadataURL != "" {
		return err
	}
	if _, err := card.ParseAddress(c.ClientIssuer); err != nil && c.ClientIssuer != "" {
		return fmt.Errorf("the client's issuer: %w", err)
	}
	return nil
}

func (c Config) identity() oauthclient.Identity {
	return oauthclient.Identity{Name: "carded guard", ClientID: c.ClientID, ClientSecret: c.ClientSecret, MetadataURL: c.ClientMetadataURL}
}

// Handler is an [auth.OAuthHandler] for one server. It listens on loopback only
// while a sign-in is under way.
type Handler struct {
	url      string
	server   card.Address
	config   Config
	redirect redirect
	client   oauthclient.Client

	// mu guards the rest. It is not held while a person signs in.
	mu    sync.Mutex
	store *store
	// browsed means that a person has signed in through this handler.
	browsed bool
}

// NewHandler returns the handler for the server at a URL. It reads nothing until a token is wanted.
func NewHandler(serverURL string, config Config) (*Handler, error) {
	server, err := card.ParseAddress(serverURL)
	if err != nil {
		return nil, err
	}
	if err := config.check(); err != nil {
		return nil, err
	}
	back, err := config.redirect()
	if err != nil {
		return nil, err
	}
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.ClientID == "" {
		config.ClientSecret = ""
	}
	return &Handler{url: serverURL, server: server, config: config, redirect: back, store: newStore(server, config)}, nil
}

// TokenSource implements [auth.OAuthHandler].
func (h *Handler) TokenSource(ctx context.Context) (oauth2.TokenSource, error) {
	return tokenSource(func() (*oauth2.Token, error) { return h.token(ctx) }), nil
}

type tokenSource func() (*oauth2.Token, error)

func (source tokenSource) Token() (*oauth2.Token, error) { return source() }
