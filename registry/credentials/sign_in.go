package credentials

import (
	"context"
	"errors"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/oauthclient"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/store"
)

// signInLifetime is how long an admin has to sign in to a server.
const signInLifetime = 10 * time.Minute

// begun is what is encrypted of a sign-in that waits for the browser.
type begun struct {
	Origin   string              `json:"origin"`
	Endpoint string              `json:"endpoint"`
	Pending  oauthclient.Pending `json:"pending"`
}

func signInBinding(row store.ServerSignIn) binding { return binding{"sign-in", row.Org, row.TokenID} }

// BeginSignIn returns the page at which the actor signs in to a server. Any replica can finish it.
func (k *Keeper) BeginSignIn(ctx context.Context, actor access.Actor, org string, request v1.ServerSignInRequest) (v1.ServerSignIn, error) {
	if err := k.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return v1.ServerSignIn{}, err
	}
	if back, err := card.ParseAddress(request.RedirectURI); err != nil || checkSecure(back) != nil {
		return v1.ServerSignIn{}, failure.New(failure.Invalid, "the browser must come back over https://, or to loopback")
	}
	target, signIn, err := k.prepare(ctx, request.URL, request.Client, request.Scopes)
	if err != nil {
		return v1.ServerSignIn{}, err
	}
	signIn.RedirectURI = request.RedirectURI
	pending, err := k.oauth().Begin(ctx, signIn)
	if err != nil {
		return v1.ServerSignIn{}, failure.BadInput(err)
	}

	row := store.ServerSignIn{StateHash: ids.HashSecret(pending.State), Org: org, TokenID: actor.TokenID, ExpiresAt: k.view.Now().Add(signInLifetime)}
	if row.Sealed, err = seal(k.keys, begun{target.origin.URL, target.endpoint.URL, pending}, signInBinding(row)); err != nil {
		return v1.ServerSignIn{}, err
	}
	return v1.ServerSignIn{
		Address: pending.URL, State: pending.State, Endpoint: target.endpoint.URL, Issuer: signIn.Issuer.ID, Scopes: signIn.Scopes, ExpiresAt: row.ExpiresAt,
	}, k.store.AddServerSignIn(ctx, row)
}

var errNoSignIn = failure.New(failure.NotFound, "this sign-in has expired, was finished already, or was begun by someone else; begin it again")

// FinishSignIn exchanges the code of a sign-in that the actor's token began. Whatever
// comes of that, the sign-in is over.
func (k *Keeper) FinishSignIn(ctx context.Context, actor access.Actor, answer v1.ServerSignInAnswer) (Obtained, error) {
	if err := k.gate.Enter(actor, access.Curate, actor.Org); err != nil {
		return Obtained{}, err
	}
	row, err := k.store.TakeServerSignIn(ctx, ids.HashSecret(answer.State), actor.TokenID, k.view.Now())
	switch {
	case errors.Is(err, store.ErrNotFound):
		return Obtained{}, errNoSignIn
	case err != nil:
		return Obtained{}, err
	case answer.Error != "":
		return Obtained{}, failure.New(failure.Invalid, "the sign-in was refused: %s", card.Quote(answer.Error))
	case answer.Code == "":
		return Obtained{}, failure.New(failure.Invalid, "the browser came back without a code")
	}
	signIn, err := unseal[begun](k.keys, row.Sealed, signInBinding(row))
	if err != nil {
		return Obtained{}, failure.New(failure.Conflict, "%v", err)
	}
	grant, err := k.oauth(signIn.Pending.Grant.Client.Secret).
		Finish(ctx, signIn.Pending, oauthclient.Answer{Code: answer.Code, State: answer.State, Issuer: answer.Issuer})
	if err != nil {
		return Obtained{}, failure.BadInput(err)
	}
	origin, err := crawler.ParseOrigin(signIn.Origin)
	return Obtained{row.Org, origin, v1.CredentialSignIn, value{URL: signIn.Endpoint, Grant: grant}}, err
}
