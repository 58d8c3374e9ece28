package hosts

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

type guardSignInFlags struct {
	ClientID     string `group:"For a remote server" placeholder:"ID" help:"Sign in as this OAuth client (default: register one)."`
	ClientSecret string `group:"For a remote server" placeholder:"SECRET" help:"That client's secret, if it has one."`
	CallbackPort uint16 `group:"For a remote server" placeholder:"PORT" help:"The port in the redirect URI, http://127.0.0.1:PORT/callback (default: a free one)."`
}

const (
	// callbackGrace is how long the browser gets to send its request.
	callbackGrace = 2 * time.Second
	// serverSignInPatience is how long a person gets to sign in to a server.
	serverSignInPatience = 5 * time.Minute
	// issuerPatience bounds one request to an authorization server.
	issuerPatience = 30 * time.Second
)

// serverSignIn is an [auth.OAuthHandler] that signs in with the user's browser. It
// listens on loopback only while it does.
type serverSignIn struct {
	flags  guardSignInFlags
	tokens *serverTokens
	browse func(address string)
}

func newServerSignIn(flags guardSignInFlags, server card.Address, out *terminal.Printer, log *slog.Logger) *serverSignIn {
	return &serverSignIn{flags, newServerTokens(server, flags.ClientID, log), func(address string) { terminal.OfferSignIn(out, address) }}
}

func (s *serverSignIn) TokenSource(context.Context) (oauth2.TokenSource, error) { return s.tokens, nil }

func (s *serverSignIn) Authorize(ctx context.Context, request *http.Request, refusal *http.Response) error {
	ctx, cancel := context.WithTimeout(ctx, serverSignInPatience)
	defer cancel()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", s.flags.CallbackPort))
	if err != nil {
		return err
	}
	defer listener.Close()
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL:         fmt.Sprintf("http://%s/callback", listener.Addr()),
		RequestRefreshToken: true,
		Client:              &http.Client{Timeout: issuerPatience},
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			return s.fetchCode(ctx, listener, args.URL)
		},
		// Asking for one more scope must not cost the others.
		ScopeFilter: func(wanted []string) []string {
			return slices.Compact(slices.Sorted(slices.Values(slices.Concat(wanted, s.tokens.scopes()))))
		},
		NewTokenSource: func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			s.tokens.set(savedGrant{client, token})
			return s.tokens, nil
		},
	}
	s.identify(config)
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return err
	}
	return handler.Authorize(ctx, request, refusal)
}

func (s *serverSignIn) identify(config *auth.AuthorizationCodeHandlerConfig) {
	if s.flags.ClientID == "" {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "carded guard", RedirectURIs: []string{config.RedirectURL},
			GrantTypes: []string{"authorization_code", "refresh_token"}, TokenEndpointAuthMethod: "none",
		}}
		return
	}
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: s.flags.ClientID}
	if s.flags.ClientSecret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: s.flags.ClientSecret}
	}
}

// fetchCode sends the user to an address, and waits for the browser to come back.
// Any page can reach the port, so a request without our state changes nothing.
func (s *serverSignIn) fetchCode(ctx context.Context, listener net.Listener, address string) (*auth.AuthorizationResult, error) {
	page, err := url.Parse(address)
	if err != nil || page.Scheme != "https" && page.Scheme != "http" {
		return nil, errors.New("the server's sign-in page is not on the web")
	}
	answers := make(chan url.Values, 1)
	receiver := &http.Server{ReadHeaderTimeout: callbackGrace, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != page.Query().Get("state") {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintln(w, "You can close this page.")
		select {
		case answers <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = receiver.Serve(listener) }() // it ends with the listener
	receiver.SetKeepAlivesEnabled(false)
	s.browse(address)
	select {
	case answer := <-answers:
		if answer.Has("error") {
			return nil, fmt.Errorf("the sign-in was refused: %s", card.Quote(answer.Get("error")))
		}
		return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
