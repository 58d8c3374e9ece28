package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"time"

	"golang.org/x/oauth2"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/registry/signin"
)

// registryURLFlag is for the commands that take no token.
type registryURLFlag struct {
	URL string `name:"url" default:"http://127.0.0.1:8420" placeholder:"URL" help:"The registry (default: ${default})."`
}

type loginCmd struct {
	registryURLFlag
	Org string `placeholder:"NAME" help:"The organisation, if you are in several."`
}

func (c *loginCmd) Run(ctx context.Context, out *printer) error {
	file, err := sessionFileFor(c.URL)
	if err != nil {
		return err
	}
	session, err := c.signIn(ctx, out)
	if err != nil {
		return err
	}
	earlier, _ := file.load() // a damaged file is simply replaced
	if err := file.save(savedSession{URL: canonicalRegistryURL(c.URL), TokenID: session.ID, Token: session.Secret, ExpiresAt: session.ExpiresAt}); err != nil {
		return err
	}
	if err := c.revokeSession(ctx, earlier, "Signed in again."); err != nil {
		out.warnf("The earlier session stays in force until it expires: %v", err)
	}
	who := v1.Caller{Name: session.Name, Role: v1.Role(session.Role), Org: session.Org}
	out.linef("Signed in as %s, until %s.", describeActor(who), timestamp(session.ExpiresAt))
	if os.Getenv("CARDED_TOKEN") != "" {
		out.warnf("CARDED_TOKEN is set, and commands use that instead until you unset it.")
	}
	return nil
}

// signIn gets a session by way of the browser. Only a code passes through that,
// and the verifier that it needs goes nowhere but to the registry.
func (c *loginCmd) signIn(ctx context.Context, out *printer) (session v1.NewToken, err error) {
	client := apiclient.Client{URL: c.URL}
	var methods v1.SignInMethods
	if err := client.Call(ctx, apiclient.Request{Method: http.MethodGet, Path: v1.SignInMethodsPath}, &methods); err != nil {
		return session, err
	}
	if !methods.OIDC {
		return session, errors.New("this registry has no identity provider: set CARDED_TOKEN, or ask its operator for --oidc-issuer")
	}

	verifier := oauth2.GenerateVerifier()
	challenge := oauth2.S256ChallengeFromVerifier(verifier)
	receiver, err := listenForCode(ctx, challenge)
	if err != nil {
		return session, err
	}
	defer receiver.close()
	query := url.Values{"port": {receiver.port}, "challenge": {challenge}}
	if c.Org != "" {
		query.Set("org", c.Org)
	}
	offerSignIn(out, canonicalRegistryURL(c.URL)+v1.SignInTerminalPath+"?"+query.Encode())

	ctx, cancel := context.WithTimeoutCause(ctx, signin.AttemptLifetime,
		fmt.Errorf("nobody signed in within %d minutes", signin.AttemptLifetime/time.Minute))
	defer cancel()
	code, err := receiver.wait(ctx)
	if err != nil {
		return session, err
	}
	err = client.Call(ctx, apiclient.Request{Method: http.MethodPost, Path: v1.SignInTokenPath, Body: v1.SignInCode{Code: code, Verifier: verifier}}, &session)
	return session, err
}

// revokeSession takes a session that is missing or has already ended as revoked.
func (f registryURLFlag) revokeSession(ctx context.Context, session savedSession, note string) error {
	if session.Token == "" {
		return nil
	}
	request := apiclient.Request{Method: http.MethodDelete, Path: "/v1/tokens/" + url.PathEscape(session.TokenID), Query: url.Values{"note": {note}}}
	err := apiclient.Client{URL: f.URL, Token: session.Token}.Call(ctx, request, new(v1.Token))
	if refusal, ok := errors.AsType[*apiclient.Error](err); ok && refusal.Status == http.StatusUnauthorized {
		return nil
	}
	return err
}

type logoutCmd struct{ registryURLFlag }

func (c *logoutCmd) Run(ctx context.Context, out *printer) error {
	file, err := sessionFileFor(c.URL)
	if err != nil {
		return err
	}
	session, err := file.load()
	if err != nil {
		return err
	}
	if session.Token == "" {
		out.linef("You are not signed in to %s.", canonicalRegistryURL(c.URL))
		return nil
	}
	if err := c.revokeSession(ctx, session, "Signed out."); err != nil {
		return fmt.Errorf("the session is not revoked, so it is kept for another try: %w", err)
	}
	if err := os.Remove(string(file)); err != nil {
		return err
	}
	out.linef("Signed out of %s.", session.URL)
	return nil
}

type whoamiCmd struct{ clientFlags }

func (c *whoamiCmd) Run(ctx context.Context, out *printer) error {
	actor, err := get[v1.Caller](ctx, &c.clientFlags, "/v1/whoami", nil)
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, actor, func() { out.linef("%s", describeActor(actor)) })
}

func describeActor(actor v1.Caller) string {
	if actor.Org == "" {
		return fmt.Sprintf("%s (%s)", actor.Name, actor.Role)
	}
	return fmt.Sprintf("%s (%s in %s)", actor.Name, actor.Role, actor.Org)
}
