package verify

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	// signInTimeout leaves a person time to find a password and a second factor.
	signInTimeout = 5 * time.Minute
	// callbackPath is the one that cosign uses, so issuers already allow it.
	callbackPath = "/auth/callback"
	// callbackGrace is how long the browser gets to send a request, and to
	// receive the closing page.
	callbackGrace = 2 * time.Second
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
	back, err := listenForCallback()
	if err != nil {
		return Token{}, err
	}
	defer back.close()

	client := oauth2.Config{
		ClientID:    clientID,
		Endpoint:    provider.Endpoint(),
		RedirectURL: back.address,
		Scopes:      []string{oidc.ScopeOpenID, "email"},
	}
	proof, nonce := oauth2.GenerateVerifier(), rand.Text()
	visit(client.AuthCodeURL(back.state, oauth2.S256ChallengeOption(proof), oidc.Nonce(nonce)))
	code, err := back.wait(ctx)
	if err != nil {
		return Token{}, err
	}
	grant, err := client.Exchange(ctx, code, oauth2.VerifierOption(proof))
	if err != nil {
		return Token{}, err
	}

	jwt, _ := grant.Extra("id_token").(string) // if it is missing, it fails to verify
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

// A callback is the page on loopback to which the issuer sends the browser back.
type callback struct {
	address, state string
	server         *http.Server
	answers        chan url.Values
}

func listenForCallback() (*callback, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	c := &callback{
		// Some issuers allow any port only under this name.
		address: fmt.Sprintf("http://localhost:%d%s", listener.Addr().(*net.TCPAddr).Port, callbackPath),
		state:   rand.Text(),
		answers: make(chan url.Values, 1),
	}
	c.server = &http.Server{Handler: c, ReadHeaderTimeout: callbackGrace}
	go func() { _ = c.server.Serve(listener) }() // it ends only by close
	return c, nil
}

// ServeHTTP takes the first answer to this sign-in. Any page or local program
// can reach the port, so a request without the state changes nothing.
func (c *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := r.URL.Query()
	if r.URL.Path != callbackPath || answer.Get("state") != c.state {
		http.NotFound(w, r)
		return
	}
	fmt.Fprintln(w, "You can close this page and go back to carded.")
	select {
	case c.answers <- answer:
	default:
	}
}

// wait returns the authorization code.
func (c *callback) wait(ctx context.Context) (string, error) {
	select {
	case answer := <-c.answers:
		if refusal := answer.Get("error"); refusal != "" {
			return "", fmt.Errorf("the issuer refused: %s", cmp.Or(answer.Get("error_description"), refusal))
		}
		return answer.Get("code"), nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (c *callback) close() {
	ctx, cancel := context.WithTimeout(context.Background(), callbackGrace)
	defer cancel()
	if c.server.Shutdown(ctx) != nil {
		c.server.Close()
	}
}
