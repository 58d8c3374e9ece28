package registry

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/ratelimit"
	"github.com/carded-mcp/carded/store"
)

// The pages below the registry's URL that it sends browsers to.
const (
	SignInCallbackPath = "/auth/callback"
	SignInLinkPath     = "/auth/link"
)

// signIns is what a replica needs to sign people in.
type signIns struct {
	site *url.URL
	// provider is nil without OIDC.
	provider *provider
	// byClient limits the work that a network address can cause before anyone is
	// known, and byPerson the sessions that one subject can leave behind.
	byClient, byPerson *ratelimit.Limiter
	// catchUps limits the database reads that unknown sessions cause.
	catchUps *ratelimit.Limiter
}

// prepareSignIns needs a loaded view, and contacts nobody.
func (r *Registry) prepareSignIns() error {
	site, err := url.Parse(r.config.Issuer)
	if err != nil {
		return fmt.Errorf("the registry's URL: %w", err)
	}
	r.signIns = signIns{
		site:     site,
		byClient: &ratelimit.Limiter{Burst: 100, Interval: time.Second},
		byPerson: &ratelimit.Limiter{Burst: 20, Interval: time.Minute},
		catchUps: &ratelimit.Limiter{Burst: 20, Interval: 100 * time.Millisecond},
	}
	config := r.config.OIDC
	if config == nil {
		return nil
	}
	if err := config.Check(); err != nil {
		return err
	}
	r.signIns.provider = &provider{config: *config, callbackURL: r.PageURL(SignInCallbackPath).String(), log: r.log, now: r.now}
	for _, mapping := range config.Groups {
		// This is no reason not to start: only a running registry can create one.
		if err := r.checkSignInOrg(mapping.Org); err != nil {
			r.log.Warn("a group cannot sign in yet", "group", mapping.Group, "error", err)
		}
	}
	return nil
}

// PageURL returns the address at which browsers reach one of the registry's paths.
func (r *Registry) PageURL(path string) *url.URL { return r.signIns.site.JoinPath(path) }

// HasOIDC reports whether people can sign in with an identity provider.
func (r *Registry) HasOIDC() bool { return r.signIns.provider != nil }

func (r *Registry) admitSignIn(client string) error {
	if !r.HasOIDC() {
		return errorf(NotFound, "this registry has no identity provider; use a token")
	}
	return r.throttle(r.signIns.byClient, client)
}

// BeginSignIn returns an attempt for the browser to keep, and the provider's page
// to send it to. It stores nothing. The client is the caller's network address.
func (r *Registry) BeginSignIn(ctx context.Context, client string, request SignInRequest) (attempt SignInAttempt, page string, err error) {
	if err := r.admitSignIn(client); err != nil {
		return "", "", err
	}
	if err := request.check(); err != nil {
		return "", "", err
	}
	if attempt, err = newSignInAttempt(request, r.now()); err != nil {
		return "", "", err
	}
	page, err = r.signIns.provider.pageFor(ctx, attempt)
	return attempt, page, err
}

// SignInAnswer is what the provider sent the browser back with.
type SignInAnswer struct {
	State, Code string
	// Error and Description are set if the provider refused.
	Error, Description string
}

// SignInResult has a code if the request had a challenge, and otherwise a session.
type SignInResult struct {
	Session NewToken
	Code    string
}

// FinishSignIn completes an attempt, which any replica may have begun. A refusal
// can quote the provider, so it must be shown as text.
func (r *Registry) FinishSignIn(ctx context.Context, client string, attempt SignInAttempt, answer SignInAnswer) (result SignInResult, err error) {
	if err := r.admitSignIn(client); err != nil {
		return result, err
	}
	content, err := attempt.open(answer.State)
	switch {
	case err != nil:
		return result, err
	case !r.now().Before(content.ExpiresAt):
		return result, errorf(Invalid, "the sign-in took too long; sign in again")
	case answer.Error != "":
		return result, answer.refusal()
	}
	who, err := r.signIns.provider.identify(ctx, attempt, answer.Code)
	if err != nil {
		return result, err
	}
	granted, err := r.admitPerson(who, content.Request.Org)
	if err != nil {
		r.log.Info("refused a sign-in", "name", who.name, "groups", who.groups, "error", err)
		return result, err
	}
	err = r.write(ctx, func(tx *store.Tx) (err error) {
		if challenge := content.Request.Challenge; challenge != "" {
			result.Code = r.addSignInCode(tx, granted, challenge, signInCodeLifetime)
		} else {
			result.Session, err = r.startSession(ctx, tx, granted)
		}
		return err
	})
	return result, err
}

func (a SignInAnswer) refusal() error {
	reason := fmt.Sprintf("%.60s", a.Error)
	if a.Description != "" {
		reason += fmt.Sprintf(" (%.300s)", a.Description)
	}
	return errorf(Forbidden, "the identity provider refused: %s", card.Printable(reason))
}

// admitPerson decides which session a person gets.
func (r *Registry) admitPerson(who person, chosen string) (sessionGrant, error) {
	config := r.signIns.provider.config
	role, org, err := mapGroups(config.Groups, who.groups, chosen)
	if err != nil {
		return sessionGrant{}, err
	}
	if err := r.checkSignInOrg(org); err != nil {
		return sessionGrant{}, err
	}
	// An address can pass to someone else, so the record keeps the subject too.
	note := fmt.Sprintf("Signed in at %s as subject %s.", config.Issuer, who.subject)
	return sessionGrant{name: who.name, role: role, org: org, note: note}, r.throttle(r.signIns.byPerson, who.subject)
}

func (r *Registry) checkSignInOrg(org string) error {
	return r.view.read(r.now(), func(s *state) error {
		if org != everyone && s.organizations[org] == nil {
			return errorf(Forbidden, "the organisation %s does not exist; an operator can create it", org)
		}
		return nil
	})
}
