package verify

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/carded-mcp/carded/internal/loopback"
)

const (
	// signInTimeout leaves a person time to find a password and a second factor.
	signInTimeout = 5 * time.Minute
	// callbackPath is the one that cosign uses, so issuers already allow it.
	callbackPath = "/auth/callback"
)

// SignIn gets a person's identity from the instance's OIDC issuer, by the
// authorization code flow with PKCE. It passes visit the address to open in a
// browser on this machine; visit must not wait for the browser to close. The
// client id is usually [Audience].
func (in *Instance) SignIn(ctx context.Context, clientID string, visit func(address string)) (Token, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, signInTimeout, errors.New("no one signed in within "+signInTimeout.String()))
	defer cancel()
	provider, err := in.discoverIssuer(ctx)
	if err != nil {
		return Token{}, err
	}
	receiver, err := loopback.Listen(ctx, 0)
	if err != nil {
		return Token{}, err
	}
	defer receiver.Close()

	client := oauth2.Config{
		ClientID: clientID,
		Endpoint: provider.Endpoint(),
		// Some issuers allow any port only under the name localhost.
		RedirectURL: fmt.Sprintf("http://localhost:%d%s", receiver.Port(), callbackPath),
		Scopes:      []string{oidc.ScopeOpenID, "email"},
	}
	proof, nonce, state := oauth2.GenerateVerifier(), rand.Text(), rand.Text()
	code, err := awaitCode(ctx, receiver, state, func() {
		visit(client.AuthCodeURL(state, oauth2.S256ChallengeOption(proof), oidc.Nonce(nonce)))
	})
	if err != nil {
		return Token{}, err
	}
	tokens, err := client.Exchange(ctx, code, oauth2.VerifierOption(proof))
	if err != nil {
		return Token{}, err
	}

	jwt, _ := tokens.Extra("id_token").(string) // if it is missing, it fails to verify
	verified, err := provider.Verifier(&oidc.Config{ClientID: clientID}).Verify(ctx, jwt)
	if err != nil {
		return Token{}, Token{jwt: &jwt}.redact(err)
	}
	if verified.Nonce != nonce {
		return Token{}, errors.New("the issuer returned the token of another sign-in")
	}
	return ParseToken(jwt)
}

// discoverIssuer returns an issuer whose endpoints are safe to use, and to hand
// to a program that would open any kind of URL.
func (in *Instance) discoverIssuer(ctx context.Context) (*oidc.Provider, error) {
	if in.services.issuer == "" {
		return nil, errors.New("the signing config has no OIDC issuer in operation")
	}
	if err := checkConfidential(in.services.issuer); err != nil {
		return nil, err
	}
	provider, err := oidc.NewProvider(ctx, in.services.issuer)
	if err != nil {
		return nil, fmt.Errorf("OIDC issuer %s: %w", in.services.issuer, err)
	}
	endpoint := provider.Endpoint()
	return provider, cmp.Or(checkConfidential(endpoint.AuthURL), checkConfidential(endpoint.TokenURL))
}

// awaitCode returns the authorization code that the browser brings back.
func awaitCode(ctx context.Context, receiver *loopback.Receiver, state string, visit func()) (string, error) {
	answer, err := receiver.Await(ctx, loopback.Callback{Path: callbackPath, Parameter: "state", Secret: state}, visit)
	if refusal, ok := errors.AsType[*loopback.RefusedError](err); ok {
		return "", fmt.Errorf("the issuer refused: %s", cmp.Or(refusal.Description, refusal.Reason))
	}
	return answer.Code, err
}
