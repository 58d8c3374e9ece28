package signin

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"time"

	"golang.org/x/oauth2"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/store"
)

const (
	// linkLifetime is how long the operator's link can be used.
	linkLifetime = 15 * time.Minute
	// codeLifetime need only cover a redirect and a request.
	codeLifetime = 2 * time.Minute
)

// noChallenge marks a link's code. No verifier has it as its digest, so neither
// kind of code can be redeemed as the other.
const noChallenge = ""

// Link returns an address that signs one browser in as the operator, once.
// Like [account.Accounts.Bootstrap] it is for whoever starts the process, and checks nobody.
func (si *SignIns) Link(ctx context.Context) (string, error) {
	link := si.PageURL(LinkPath)
	err := si.store.Write(ctx, func(tx *store.Tx) error {
		admitted := admission{name: "operator", place: place{role: v1.Operator}, note: "Signed in with a one-time link."}
		link.RawQuery = url.Values{"code": {si.addCode(tx, admitted, noChallenge, linkLifetime)}}.Encode()
		return nil
	})
	if err != nil {
		return "", err
	}
	return link.String(), nil
}

// RedeemLink exchanges the code of a [SignIns.Link] for a session.
func (si *SignIns) RedeemLink(ctx context.Context, browser Browser, code string) (v1.NewToken, error) {
	return si.redeem(ctx, browser, code, noChallenge)
}

// RedeemCode exchanges the code of a [Result] for a session. It takes
// the verifier behind the request's challenge, so the code alone is worth nothing.
func (si *SignIns) RedeemCode(ctx context.Context, client, code, verifier string) (v1.NewToken, error) {
	return si.redeem(ctx, Browser{Client: client}, code, oauth2.S256ChallengeFromVerifier(verifier))
}

func (si *SignIns) addCode(tx *store.Tx, g admission, challenge string, lifetime time.Duration) string {
	code, now := rand.Text(), si.view.Now()
	tx.AddSignInCode(store.SignInCode{
		Hash: ids.HashSecret(code), Challenge: challenge, ExpiresAt: now.Add(lifetime),
		Name: g.name, Role: string(g.role), Org: g.org, Note: g.note,
	}, now)
	return code
}

func (si *SignIns) redeem(ctx context.Context, browser Browser, code, challenge string) (session v1.NewToken, err error) {
	if err := failure.Throttle(si.byClient, browser.Client, si.view.Now()); err != nil {
		return session, err
	}
	err = si.view.Write(ctx, func(tx *store.Tx) error {
		taken, err := tx.TakeSignInCode(ctx, ids.HashSecret(code), challenge, si.view.Now())
		if errors.Is(err, store.ErrNotFound) {
			return failure.New(failure.Unauthenticated, "the sign-in code is unknown, expired or already used")
		} else if err != nil {
			return err
		}
		session, err = si.startSession(ctx, tx, browser, admission{name: taken.Name, place: place{v1.Role(taken.Role), taken.Org}, note: taken.Note})
		return err
	})
	return session, err
}
