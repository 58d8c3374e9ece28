package account

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"golang.org/x/oauth2"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/loopback"
)

// Login is `carded login`.
type Login struct {
	remote.URLFlag
	Org string `placeholder:"NAME" help:"The organisation, if you are in several."`
}

// Run carries out the command.
func (c *Login) Run(ctx context.Context, out *terminal.Printer) error {
	file, err := remote.SessionFileFor(c.URL)
	if err != nil {
		return err
	}
	session, err := c.signIn(ctx, out)
	if err != nil {
		return err
	}
	earlier, _ := file.Load() // a damaged file is simply replaced
	if err := file.Save(remote.Session{URL: remote.CanonicalURL(c.URL), TokenID: session.ID, Token: session.Secret, ExpiresAt: session.ExpiresAt}); err != nil {
		return err
	}
	if err := revokeSession(ctx, c.URLFlag, earlier, "Signed in again."); err != nil {
		out.Warnf("The earlier session stays in force until it expires: %v", err)
	}
	who := v1.Caller{Name: session.Name, Role: session.Role, Org: session.Org}
	out.Linef("Signed in as %s, until %s.", describeActor(who), terminal.Timestamp(session.ExpiresAt))
	if os.Getenv("CARDED_TOKEN") != "" {
		out.Warnf("CARDED_TOKEN is set, and commands use that instead until you unset it.")
	}
	return nil
}

var errNoProvider = errors.New("this registry has no identity provider: set CARDED_TOKEN, or ask its operator for --oidc-issuer")

// signIn gets a session by way of the browser. Only a code passes through that,
// and the verifier that it needs goes nowhere but to the registry.
func (c *Login) signIn(ctx context.Context, out *terminal.Printer) (session v1.NewToken, err error) {
	client := c.As("")
	methods, err := client.SignInMethods(ctx)
	if err != nil {
		return session, err
	}
	if !methods.OIDC {
		return session, errNoProvider
	}

	verifier := oauth2.GenerateVerifier()
	challenge := oauth2.S256ChallengeFromVerifier(verifier)
	receiver, err := loopback.Listen(ctx, 0)
	if err != nil {
		return session, err
	}
	defer receiver.Close()

	ctx, cancel := context.WithTimeoutCause(ctx, v1.SignInLifetime,
		fmt.Errorf("nobody signed in within %d minutes", v1.SignInLifetime/time.Minute))
	defer cancel()
	answer, err := receiver.Await(ctx, loopback.Callback{Path: "/", Parameter: "challenge", Secret: challenge}, func() {
		terminal.OfferSignIn(out, client.SignInPage(receiver.Port(), challenge, c.Org))
	})
	if refusal, ok := errors.AsType[*loopback.RefusedError](err); ok {
		return session, errors.New(refusal.Reason) // the registry gives a whole sentence
	} else if err != nil {
		return session, err
	}
	return client.RedeemSignInCode(ctx, v1.SignInCode{Code: answer.Code, Verifier: verifier})
}

// revokeSession takes a session that is missing or has already ended as revoked.
func revokeSession(ctx context.Context, registry remote.URLFlag, session remote.Session, note string) error {
	if session.Token == "" {
		return nil
	}
	_, err := registry.As(session.Token).RevokeToken(ctx, session.TokenID, note)
	if apiclient.HasStatus(err, http.StatusUnauthorized) {
		return nil
	}
	return err
}

// Logout is `carded logout`.
type Logout struct{ remote.URLFlag }

// Run carries out the command.
func (c *Logout) Run(ctx context.Context, out *terminal.Printer) error {
	file, err := remote.SessionFileFor(c.URL)
	if err != nil {
		return err
	}
	session, err := file.Load()
	if err != nil {
		return err
	}
	if session.Token == "" {
		out.Linef("You are not signed in to %s.", remote.CanonicalURL(c.URL))
		return nil
	}
	if err := revokeSession(ctx, c.URLFlag, session, "Signed out."); err != nil {
		return fmt.Errorf("the session is not revoked, so it is kept for another try: %w", err)
	}
	if err := os.Remove(string(file)); err != nil {
		return err
	}
	out.Linef("Signed out of %s.", session.URL)
	return nil
}

// Whoami is `carded whoami`.
type Whoami struct{ remote.Flags }

// Run carries out the command.
func (c *Whoami) Run(ctx context.Context, out *terminal.Printer) error {
	actor, err := c.Client().Caller(ctx)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, actor, func() { out.Linef("%s", describeActor(actor)) })
}

func describeActor(actor v1.Caller) string {
	if actor.Org == "" {
		return fmt.Sprintf("%s (%s)", actor.Name, actor.Role)
	}
	return fmt.Sprintf("%s (%s in %s)", actor.Name, actor.Role, actor.Org)
}
