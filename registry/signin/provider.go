package signin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/carded-mcp/carded/registry/failure"
)

// OIDC describes the OpenID Connect provider that people sign in with.
type OIDC struct {
	Issuer, ClientID string
	// ClientSecret is empty for a public client.
	ClientSecret string
	// Scopes are asked for besides openid.
	Scopes []string
	// GroupsClaim names the ID token's claim that holds a person's groups.
	GroupsClaim string
	Groups      []GroupMapping
}

// Check finds the mistakes that show without asking the provider.
func (o *OIDC) Check() error {
	switch issuer, err := url.Parse(o.Issuer); {
	case err != nil || !isConfidential(issuer):
		return errors.New("the OIDC issuer must start with https://, or with http:// on loopback")
	case o.ClientID == "":
		return errors.New("sign-in by OIDC needs a client id")
	case o.GroupsClaim == "":
		return errors.New("sign-in by OIDC needs the name of the groups claim")
	case len(o.Groups) == 0:
		return errors.New("sign-in by OIDC needs a group mapping, or nobody could sign in")
	}
	for _, mapping := range o.Groups {
		if err := mapping.check(); err != nil {
			return fmt.Errorf("group %q: %w", mapping.Group, err)
		}
	}
	return nil
}

// providerTimeout bounds each request to the provider.
const providerTimeout = 10 * time.Second

// provider speaks OpenID Connect. It first contacts the issuer when someone
// signs in, so that nothing else depends on the issuer being up.
type provider struct {
	config      OIDC
	callbackURL string
	log         *slog.Logger
	now         func() time.Time

	discovering singleflight.Group
	discovered  atomic.Pointer[relyingParty]
}

// relyingParty is the registry as a client of a discovered provider.
type relyingParty struct {
	oauth    oauth2.Config
	verifier *oidc.IDTokenVerifier
}

var errProviderDown = failure.New(failure.Unavailable, "the identity provider cannot be used now; the registry's log has the cause")

// discover remembers a success. Callers share a request that is under way.
func (p *provider) discover(ctx context.Context) (*relyingParty, error) {
	if party := p.discovered.Load(); party != nil {
		return party, nil
	}
	_, err, _ := p.discovering.Do("", func() (any, error) {
		party, err := p.readMetadata(context.WithoutCancel(ctx))
		if err != nil {
			p.log.Warn("cannot discover the identity provider", "issuer", p.config.Issuer, "error", err)
			return nil, errProviderDown
		}
		p.discovered.Store(party)
		return nil, nil
	})
	return p.discovered.Load(), err
}

func (p *provider) readMetadata(ctx context.Context) (*relyingParty, error) {
	metadata, err := oidc.NewProvider(withProviderClient(ctx), p.config.Issuer)
	if err != nil {
		return nil, err
	}
	if page, err := url.Parse(metadata.Endpoint().AuthURL); err != nil || !isConfidential(page) {
		return nil, errNotConfidential
	}
	others := slices.DeleteFunc(slices.Clone(p.config.Scopes), func(scope string) bool { return scope == oidc.ScopeOpenID })
	return &relyingParty{
		oauth: oauth2.Config{
			ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret, Endpoint: metadata.Endpoint(),
			RedirectURL: p.callbackURL, Scopes: append([]string{oidc.ScopeOpenID}, others...),
		},
		verifier: metadata.Verifier(&oidc.Config{ClientID: p.config.ClientID, Now: p.now}),
	}, nil
}

// pageFor returns the provider's page at which an attempt goes on.
func (p *provider) pageFor(ctx context.Context, attempt Attempt) (string, error) {
	party, err := p.discover(ctx)
	if err != nil {
		return "", err
	}
	return party.oauth.AuthCodeURL(attempt.state(), oidc.Nonce(attempt.nonce()), oauth2.S256ChallengeOption(attempt.verifier())), nil
}

// identify exchanges an attempt's authorization code for the person behind it.
func (p *provider) identify(ctx context.Context, attempt Attempt, code string) (person, error) {
	party, err := p.discover(ctx)
	if err != nil {
		return person{}, err
	}
	grant, err := party.oauth.Exchange(withProviderClient(ctx), code, oauth2.VerifierOption(attempt.verifier()))
	if err != nil {
		return person{}, p.explainExchange(err)
	}
	encoded, _ := grant.Extra("id_token").(string) // if it is missing, it fails to verify
	payload, err := p.verify(ctx, party, encoded, attempt.nonce())
	if err != nil {
		p.log.Warn("refused an ID token", "error", err)
		return person{}, failure.New(failure.Unauthenticated, "the identity provider's ID token is not valid for this sign-in; the registry's log has the cause")
	}
	return payload.person(p.config.GroupsClaim)
}

func (p *provider) verify(ctx context.Context, party *relyingParty, encoded, nonce string) (payload claims, err error) {
	token, err := party.verifier.Verify(ctx, encoded)
	if err != nil {
		return nil, err
	}
	if err := token.Claims(&payload); err != nil {
		return nil, err
	}
	if token.Nonce != nonce {
		return nil, errors.New("its nonce is not this sign-in's")
	}
	if holder := payload.text("azp"); holder != "" && holder != p.config.ClientID {
		return nil, fmt.Errorf("it was issued to the client %q", holder)
	}
	return payload, nil
}

// explainExchange leaves out the provider's description of a refusal, which may
// quote the code or the client secret.
func (p *provider) explainExchange(err error) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		p.log.Warn("cannot exchange an authorization code", "error", err)
		return errProviderDown
	}
	p.log.Warn("the identity provider refused an authorization code", "status", refusal.Response.StatusCode, "code", refusal.ErrorCode)
	if refusal.Response.StatusCode >= http.StatusInternalServerError {
		return errProviderDown
	}
	return failure.New(failure.Unauthenticated, "the identity provider did not accept the authorization code; sign in again")
}

func withProviderClient(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Transport: confidentialTransport{}, Timeout: providerTimeout})
}

// confidentialTransport keeps the client secret and the provider's keys off plain
// HTTP, wherever the metadata or a redirect points. It is not the crawler's
// guarded client: the operator chose the provider, which is often private.
type confidentialTransport struct{}

var errNotConfidential = errors.New("the provider's endpoints must use HTTPS or be on loopback")

func (confidentialTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if isConfidential(r.URL) {
		return http.DefaultTransport.RoundTrip(r)
	}
	if r.Body != nil {
		r.Body.Close()
	}
	return nil, errNotConfidential
}

func isConfidential(u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname()) // a name is the zero address, which is not loopback
	return u.Scheme == "https" && u.Host != "" || u.Scheme == "http" && (address.IsLoopback() || u.Hostname() == "localhost")
}
