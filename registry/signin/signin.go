// Package signin gives people sessions: by OpenID Connect, by the operator's
// one-time link, or for a token.
package signin

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/ratelimit"
	"github.com/carded-mcp/carded/registry/account"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
)

// Config says where and how people sign in.
type Config struct {
	// Site is the registry's URL.
	Site string
	// OIDC may be nil. Then only the operator's link signs anyone in.
	OIDC *OIDC
}

// SignIns signs people in and out.
type SignIns struct {
	store    *store.Store
	view     *view.View
	accounts *account.Accounts
	log      *slog.Logger
	site     *url.URL
	// provider is nil without OIDC.
	provider *provider
	// byClient limits the work that a network address can cause before anyone is
	// known, and the sessions that a token can start. byPerson limits the sessions that one subject can leave behind.
	byClient, byPerson *ratelimit.Limiter
	// catchUps limits the database reads that unknown sessions cause.
	catchUps *ratelimit.Limiter
}

// New needs a view that is loaded, and contacts nobody.
func New(db *store.Store, v *view.View, accounts *account.Accounts, log *slog.Logger, config Config) (*SignIns, error) {
	site, err := url.Parse(config.Site)
	if err != nil {
		return nil, fmt.Errorf("the registry's URL: %w", err)
	}
	si := &SignIns{
		store: db, view: v, accounts: accounts, log: log, site: site,
		byClient: &ratelimit.Limiter{Burst: 100, Interval: time.Second},
		byPerson: &ratelimit.Limiter{Burst: 20, Interval: time.Minute},
		catchUps: &ratelimit.Limiter{Burst: 20, Interval: 100 * time.Millisecond},
	}
	if config.OIDC == nil {
		return si, nil
	}
	if err := config.OIDC.Check(); err != nil {
		return nil, err
	}
	si.provider = &provider{config: *config.OIDC, callbackURL: si.PageURL(CallbackPath).String(), log: log, now: v.Now}
	for _, mapping := range config.OIDC.all() {
		// A missing organisation does not stop the start: only a running registry can create it.
		if err := si.checkOrg(mapping.Org); err != nil {
			log.Warn("a mapping lets nobody sign in yet", "mapping", mapping.Value, "error", err)
		}
	}
	return si, nil
}

// The pages below the registry's URL that it sends browsers to.
const (
	CallbackPath = "/auth/callback"
	LinkPath     = "/auth/link"
)

// PageURL returns the address at which browsers reach one of the registry's paths.
func (si *SignIns) PageURL(path string) *url.URL { return si.site.JoinPath(path) }

// HasOIDC reports whether people can sign in with an identity provider.
func (si *SignIns) HasOIDC() bool { return si.provider != nil }

func (si *SignIns) admit(client string) error {
	if !si.HasOIDC() {
		return failure.New(failure.NotFound, "this registry has no identity provider; use a token")
	}
	return failure.Throttle(si.byClient, client, si.view.Now())
}

// Begin returns an attempt for the browser to keep, and the provider's page
// to send it to. It stores nothing. The client is the caller's network address.
func (si *SignIns) Begin(ctx context.Context, client string, request Request) (attempt Attempt, page string, err error) {
	if err := si.admit(client); err != nil {
		return "", "", err
	}
	if err := request.check(); err != nil {
		return "", "", err
	}
	if attempt, err = newAttempt(request, si.view.Now()); err != nil {
		return "", "", err
	}
	page, err = si.provider.pageFor(ctx, attempt)
	return attempt, page, err
}

// Answer is what the provider sent the browser back with.
type Answer struct {
	State, Code string
	// Error and Description are set if the provider refused.
	Error, Description string
}

// Result has a code if the request had a challenge, and otherwise a session.
type Result struct {
	Session v1.NewToken
	Code    string
}

// Finish completes an attempt, which any replica may have begun. A refusal
// can quote the provider, so it must be shown as text.
func (si *SignIns) Finish(ctx context.Context, browser Browser, attempt Attempt, answer Answer) (result Result, err error) {
	if err := si.admit(browser.Client); err != nil {
		return result, err
	}
	content, err := attempt.open(answer.State)
	switch {
	case err != nil:
		return result, err
	case !si.view.Now().Before(content.ExpiresAt):
		return result, failure.New(failure.Invalid, "the sign-in took too long; sign in again")
	case answer.Error != "":
		return result, answer.refusal()
	}
	who, err := si.provider.identify(ctx, attempt, answer.Code)
	if err != nil {
		return result, err
	}
	admitted, err := si.admitPerson(who, content.Request.Org)
	if err != nil {
		si.log.Info("refused a sign-in", "name", who.name, "groups", who.groups, "app_roles", who.appRoles, "domain", who.domain, "error", err)
		return result, err
	}
	err = si.view.Write(ctx, func(tx *store.Tx) (err error) {
		if challenge := content.Request.Challenge; challenge != "" {
			result.Code = si.addCode(tx, admitted, challenge, codeLifetime)
		} else {
			result.Session, err = si.startSession(ctx, tx, browser, admitted)
		}
		return err
	})
	return result, err
}

func (a Answer) refusal() error {
	reason := fmt.Sprintf("%.60s", a.Error)
	if a.Description != "" {
		reason += fmt.Sprintf(" (%.300s)", a.Description)
	}
	return failure.New(failure.Forbidden, "the identity provider refused: %s", card.Printable(reason))
}

// admitPerson decides which session a person gets.
func (si *SignIns) admitPerson(who person, chosen string) (admission, error) {
	config := si.provider.config
	places := placesOf(config.fitting(who), chosen)
	if len(places) == 0 {
		return admission{}, config.refusalOf(who, chosen)
	}
	missing := si.checkOrg(places[0].org)
	if places = slices.DeleteFunc(places, func(p place) bool { return si.checkOrg(p.org) != nil }); len(places) == 0 {
		return admission{}, cmp.Or(missing, failure.NoSuch("organisation"))
	}
	// An address can pass to someone else, so the record keeps the subject too.
	note := fmt.Sprintf("Signed in at %s as subject %s.", config.Issuer, who.subject)
	return admission{name: who.name, place: places[0], others: places[1:], note: note}, failure.Throttle(si.byPerson, who.subject, si.view.Now())
}

func (si *SignIns) checkOrg(org string) error {
	return si.view.Read(si.view.Now(), func(s *view.State) error {
		if org != view.Everyone && s.Organizations[org] == nil {
			return failure.New(failure.Forbidden, "the organisation %s does not exist; an operator can create it", org)
		}
		return nil
	})
}
