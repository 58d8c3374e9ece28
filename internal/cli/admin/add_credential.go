package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/headerflag"
	"github.com/carded-mcp/carded/internal/loopback"
)

// CredentialFlags say what the registry crawls a server with.
type CredentialFlags struct {
	SignIn          bool     `help:"Sign in with a browser, once. The registry keeps and renews the sign-in, for your organisation alone."`
	HeaderEnv       []string `placeholder:"NAME=VARIABLE" help:"Have the registry send a header, such as an API key, whose value is in an environment variable."`
	ClientID        string   `placeholder:"ID" help:"An OAuth client. With --sign-in, sign in as it (default: register one); without, use its client credentials."`
	ClientSecret    string   `xor:"secret" placeholder:"SECRET" help:"That client's secret. Others on this machine can read a command line, so prefer a variable."`
	ClientSecretEnv string   `xor:"secret" placeholder:"VARIABLE" help:"The environment variable that holds that secret."`
	ClientIssuer    string   `placeholder:"URL" help:"The client's authorization server. If the server names another, nothing is sent."`
	Scope           []string `placeholder:"SCOPE" help:"Ask for this scope (default: those that the server asks for)."`
	CallbackPort    uint16   `placeholder:"PORT" help:"The port in the redirect URI, http://127.0.0.1:PORT/callback (default: a free one)."`
}

func (f CredentialFlags) given() bool {
	return f.SignIn || len(f.HeaderEnv)+len(f.Scope) > 0 || f.ClientID+f.ClientSecret+f.ClientSecretEnv+f.ClientIssuer != "" || f.CallbackPort != 0
}

// add has the registry add the organisation's own origin with the credential.
func (f CredentialFlags) add(ctx context.Context, out *terminal.Printer, registry *apiclient.OrgClient, url string) (v1.Origin, error) {
	client, err := f.client()
	switch {
	case err != nil:
		return v1.Origin{}, err
	case len(f.HeaderEnv) > 0 && (f.SignIn || client != v1.OAuthClient{}):
		return v1.Origin{}, errors.New("--header-env goes with neither --sign-in nor a client")
	case f.SignIn:
		return f.signIn(ctx, out, registry, v1.ServerSignInRequest{URL: url, Client: client, Scopes: f.Scope})
	case f.CallbackPort != 0:
		return v1.Origin{}, errors.New("--callback-port is for --sign-in")
	case len(f.HeaderEnv) == 0 && (client.ID == "" || client.Secret == ""):
		return v1.Origin{}, errors.New("give --sign-in, or --header-env, or --client-id with --client-secret-env")
	}
	header := http.Header{}
	if err := headerflag.AddFromEnvironment(header, f.HeaderEnv); err != nil {
		return v1.Origin{}, err
	}
	request := v1.CredentialRequest{URL: url, Headers: map[string]string{}, Client: client, Scopes: f.Scope}
	for name, values := range header {
		request.Headers[name] = strings.Join(values, ", ")
	}
	return registry.SetCredential(ctx, request)
}

func (f CredentialFlags) client() (v1.OAuthClient, error) {
	client := v1.OAuthClient{ID: f.ClientID, Secret: f.ClientSecret, Issuer: f.ClientIssuer}
	if f.ClientSecretEnv == "" {
		return client, nil
	}
	client.Secret = strings.TrimSpace(os.Getenv(f.ClientSecretEnv))
	if client.Secret == "" { // the name is not repeated, since it may be the secret itself
		return client, errors.New("the variable that --client-secret-env names is not set")
	}
	return client, nil
}

// signInPatience is as long as the registry keeps a sign-in. Its own expiry goes by another clock.
const signInPatience = 10 * time.Minute

// signIn receives the browser on this machine, wherever the registry is. The code is of
// no use here: only the registry has what redeems it.
func (f CredentialFlags) signIn(ctx context.Context, out *terminal.Printer, registry *apiclient.OrgClient, request v1.ServerSignInRequest) (v1.Origin, error) {
	receiver, err := loopback.Listen(ctx, f.CallbackPort)
	if err != nil {
		return v1.Origin{}, err
	}
	defer receiver.Close()
	const path = "/callback"
	request.RedirectURI = fmt.Sprintf("http://127.0.0.1:%d%s", receiver.Port(), path)
	begun, err := registry.BeginServerSignIn(ctx, request)
	if err != nil {
		return v1.Origin{}, err
	}
	waiting, cancel := context.WithTimeoutCause(ctx, signInPatience, errors.New("nobody signed in within ten minutes"))
	defer cancel()
	answer, err := receiver.Await(waiting, loopback.Callback{Path: path, Parameter: "state", Secret: begun.State}, func() { terminal.OfferSignIn(out, begun.Address) })
	if err != nil {
		return v1.Origin{}, err
	}
	return registry.FinishServerSignIn(ctx, v1.ServerSignInAnswer{State: begun.State, Code: answer.Code, Issuer: answer.Issuer})
}
