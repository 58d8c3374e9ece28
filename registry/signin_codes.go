package registry

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"time"

	"golang.org/x/oauth2"

	"github.com/carded-mcp/carded/store"
)

const (
	// SignInLinkLifetime is how long the operator's link can be used.
	SignInLinkLifetime = 15 * time.Minute
	// signInCodeLifetime need only cover a redirect and a request.
	signInCodeLifetime = 2 * time.Minute
)

// noChallenge marks a link's code. No verifier has it as its digest, so neither
// kind of code can be redeemed as the other.
const noChallenge = ""

// SignInLink returns an address that signs one browser in as the operator, once.
// Like [Registry.Bootstrap] it is for whoever starts the process, and checks nobody.
func (r *Registry) SignInLink(ctx context.Context) (string, error) {
	link := r.PageURL(SignInLinkPath)
	err := r.store.Write(ctx, func(tx *store.Tx) error {
		granted := sessionGrant{name: "operator", role: Operator, note: "Signed in with a one-time link."}
		link.RawQuery = url.Values{"code": {r.addSignInCode(tx, granted, noChallenge, SignInLinkLifetime)}}.Encode()
		return nil
	})
	if err != nil {
		return "", err
	}
	return link.String(), nil
}

// RedeemSignInLink exchanges the code of a [Registry.SignInLink] for a session.
// The client is the caller's network address.
func (r *Registry) RedeemSignInLink(ctx context.Context, client, code string) (NewToken, error) {
	return r.redeem(ctx, client, code, noChallenge)
}

// RedeemSignInCode exchanges the code of a [SignInResult] for a session. It takes
// the verifier behind the request's challenge, so the code alone is worth nothing.
func (r *Registry) RedeemSignInCode(ctx context.Context, client, code, verifier string) (NewToken, error) {
	return r.redeem(ctx, client, code, oauth2.S256ChallengeFromVerifier(verifier))
}

func (r *Registry) addSignInCode(tx *store.Tx, g sessionGrant, challenge string, lifetime time.Duration) string {
	code, now := rand.Text(), r.now()
	tx.AddSignInCode(store.SignInCode{
		Hash: hashSecret(code), Challenge: challenge, ExpiresAt: now.Add(lifetime),
		Name: g.name, Role: string(g.role), Org: g.org, Note: g.note,
	}, now)
	return code
}

func (r *Registry) redeem(ctx context.Context, client, code, challenge string) (session NewToken, err error) {
	if err := r.throttle(r.signIns.byClient, client); err != nil {
		return session, err
	}
	err = r.write(ctx, func(tx *store.Tx) error {
		taken, err := tx.TakeSignInCode(ctx, hashSecret(code), challenge, r.now())
		if errors.Is(err, store.ErrNotFound) {
			return errorf(Unauthenticated, "the sign-in code is unknown, expired or already used")
		} else if err != nil {
			return err
		}
		session, err = r.startSession(ctx, tx, sessionGrant{name: taken.Name, role: Role(taken.Role), org: taken.Org, note: taken.Note})
		return err
	})
	return session, err
}
