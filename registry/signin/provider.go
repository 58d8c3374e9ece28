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
	// Scopes are asked for besides openid. Nil means those of [usualScopes] that the provider lists.
	Scopes []string
	// GroupsClaim and RolesClaim name the claims that hold a person's groups and app roles.
	GroupsClaim, RolesClaim string
	Mappings
}

var usualScopes = []string{"email", "profile", "groups"}

// scopesAt returns what to ask a provider for, given the scopes that it lists. Several refuse
// a sign-in that asks for any other. One that lists none is asked for all.
func (o *OIDC) scopesAt(listed []string) []string {
	scopes := slices.Clone(o.Scopes)
	if scopes == nil {
		scopes = slices.DeleteFunc(slices.Clone(usualScopes), func(scope string) bool { return listed != nil && !slices.Contains(listed, scope) })
	}
	return append([]string{oidc.ScopeOpenID}, slices.DeleteFunc(scopes, func(scope string) bool { return scope == oidc.ScopeOpenID })...)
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
	}
	return o.check()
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
	metadata *oidc.Provider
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
	var listed struct {
		Scopes []string `json:"scopes_supported"`
	}
	if err := metadata.Claims(&listed); err != nil {
		return nil, err
	}
	return &relyingParty{
		oauth: oauth2.Config{
			ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret, Endpoint: metadata.Endpoint(),
			RedirectURL: p.callbackURL, Scopes: p.config.scopesAt(listed.Scopes),
		},
		verifier: metadata.Verifier(&oidc.Config{ClientID: p.config.ClientID, Now: p.now}),
		metadata: metadata,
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
	who, err := payload.person(p.config)
	if err != nil || party.metadata.UserInfoEndpoint() == "" || !p.lacks(who, payload) {
		return who, err
	}
	info, err := party.userInfo(ctx, grant, who.subject)
	if err == nil {
		return payload.completedBy(info).person(p.config)
	}
	p.log.Warn("cannot use the identity provider's UserInfo", "error", err)
	if len(p.config.fitting(who)) == 0 {
		return who, errProviderDown // and not that they have no access, which we do not know
	}
	return who, nil
}

// lacks reports whether an ID token leaves out something that UserInfo may have.
func (p *provider) lacks(who person, payload claims) bool {
	return len(p.config.Groups) > 0 && who.groups == nil && !who.groupsWithheld || len(p.config.AppRoles) > 0 && who.appRoles == nil && !who.groupsWithheld ||
		len(p.config.Emails) > 0 && who.email == "" || who.name == who.subject && payload["email"] == nil
}

func (party *relyingParty) userInfo(ctx context.Context, grant *oauth2.Token, subject string) (info claims, err error) {
	answer, err := party.metadata.UserInfo(withProviderClient(ctx), oauth2.StaticTokenSource(grant))
	if err != nil {
		return nil, err
	}
	if answer.Subject != subject {
		return nil, errors.New("it is about another subject than the ID token")
	}
	err = answer.Claims(&info)
	return info, err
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
