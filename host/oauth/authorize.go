package oauth

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/oauthclient"
)

// Authorize implements [auth.OAuthHandler]. It opens a browser only if no kept grant
// will do, and never because an issuer is down.
func (h *Handler) Authorize(ctx context.Context, _ *http.Request, refusal *http.Response) error {
	refusal.Body.Close()
	challenge, wanted := readChallenge(refusal)
	if !wanted {
		return nil // the caller asks again, and passes the server's answer on
	}
	stepUp := refusal.StatusCode == http.StatusForbidden
	request, err := h.settle(ctx, challenge, stepUp)
	if err != nil {
		return err
	}
	needed := strings.Fields(challenge.Scope)
	if len(needed) == 0 && stepUp || len(h.config.Scopes) > 0 && !stepUp {
		needed = request.Scopes
	}
	grant, err := h.reuse(ctx, &request, needed, refusal)
	if err != nil || grant.AccessToken != "" && !refusesToo(ctx, refusal, grant) {
		return err
	}
	if grant, err = h.browse(ctx, request); err != nil {
		return err
	}
	return h.update(context.WithoutCancel(ctx), func(kept *record) error {
		h.browsed = true
		h.keep(kept, grant)
		return nil
	})
}

func (h *Handler) update(ctx context.Context, change func(*record) error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.store.update(ctx, change)
}

// readChallenge reports whether signing in could help: a 403 must say that a scope is lacking.
func readChallenge(refusal *http.Response) (_ card.Challenge, wanted bool) {
	wanted = refusal.StatusCode != http.StatusForbidden
	challenges, _ := oauthex.ParseWWWAuthenticate(refusal.Header.Values("WWW-Authenticate")) // metadata has usual places too
	for _, c := range challenges {
		if c.Scheme == "bearer" {
			return card.Challenge{Scope: c.Params["scope"], ResourceMetadata: c.Params["resource_metadata"]}, wanted || c.Params["error"] == "insufficient_scope"
		}
	}
	return card.Challenge{}, wanted
}

// withOwnScopes keeps to the configured scopes, if there are any, unless the server demands more for a request.
func (h *Handler) withOwnScopes(o offer, stepUp bool) offer {
	if len(h.config.Scopes) > 0 && !stepUp {
		o.scopes = slices.Clone(h.config.Scopes)
	}
	return o
}

// settle chooses the issuer and the scopes. It contacts no issuer but the chosen one.
func (h *Handler) settle(ctx context.Context, challenge card.Challenge, stepUp bool) (r oauthclient.Request, err error) {
	r.Identity = h.config.identity()
	if r.Resource, err = h.client.Discover(ctx, h.url, challenge); err != nil {
		return r, err
	}
	limits := h.limitsIn(ctx)
	var issuer string
	err = h.update(ctx, func(kept *record) error {
		h.bindToApproval(kept, limits)
		allowed, err := limits.narrow(h.withOwnScopes(offerOf(r.Resource, challenge), stepUp))
		if err == nil {
			r.Scopes = allowed.scopes
			issuer, err = h.chooseIssuer(allowed.issuers, kept)
		}
		return err
	})
	if err == nil {
		r.Issuer, err = h.client.Issuer(ctx, r.Resource, issuer)
	}
	return r, err
}

var errScopeWithheld = errors.New("the server wants a scope that the last sign-in asked for already, so the account may lack it")

// reuse returns a kept grant that has the needed scopes, refreshed if need be. If a person must
// sign in it returns none, and adds the kept scopes to the request, so that one more costs no other.
func (h *Handler) reuse(ctx context.Context, r *oauthclient.Request, needed []string, refusal *http.Response) (grant oauthclient.Grant, err error) {
	limits := h.limitsIn(ctx)
	err = h.update(ctx, func(kept *record) error {
		if err := h.bindTo(kept, r.Issuer); err != nil || kept.Grant.TokenEndpoint != r.Issuer.TokenEndpoint {
			return err
		}
		if kept.Grant.Issuer == "" { // the first release kept neither of these
			kept.Grant.Issuer, kept.Grant.Resource = r.Issuer.ID, r.Resource.ID
		}
		if !oauthclient.SameIssuer(kept.Grant.Issuer, r.Issuer.ID) {
			return nil
		}
		earlier := keepOnly(kept.Grant.Scopes, func(scope string) bool { return limits.permit.Monitored || limits.approvesScope(scope) })
		r.Scopes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Scopes, earlier))))
		lacking := keepOnly(needed, func(scope string) bool {
			return scope != oauthclient.OfflineAccess && !slices.Contains(kept.Grant.Scopes, scope)
		})
		switch forbidden := refusal.StatusCode == http.StatusForbidden; {
		case len(lacking) > 0 || !limits.cover(kept.Grant):
			return nil
		case kept.Grant.Fresh() && kept.Grant.AccessToken != tokenSent(refusal): // another guard has seen to it
		case forbidden && h.browsed:
			return errScopeWithheld
		case forbidden:
			return nil
		default:
			if err := h.refresh(ctx, kept); err != nil {
				return err
			}
		}
		grant = kept.Grant
		return nil
	})
	if errors.Is(err, oauthclient.ErrRefused) {
		return oauthclient.Grant{}, nil
	}
	return grant, err
}

func tokenSent(refusal *http.Response) string {
	if refusal.Request == nil {
		return ""
	}
	return strings.TrimPrefix(refusal.Request.Header.Get("Authorization"), "Bearer ")
}

// refusesToo pings a server that refused one token with the next. Some issuers go on refreshing
// a sign-in that their server has ended, and without this nobody would ever be asked to sign in again.
func refusesToo(ctx context.Context, refusal *http.Response, grant oauthclient.Grant) bool {
	if refusal.Request == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, oauthclient.Patience)
	defer cancel()
	ping, err := http.NewRequestWithContext(ctx, http.MethodPost, refusal.Request.URL.String(), strings.NewReader(`{"jsonrpc":"2.0","id":"carded-sign-in","method":"ping"}`))
	if err != nil {
		return false
	}
	ping.Header = refusal.Request.Header.Clone()
	grant.Token().SetAuthHeader(ping)
	answer, err := http.DefaultTransport.RoundTrip(ping)
	if err != nil {
		return false
	}
	answer.Body.Close()
	return answer.StatusCode == http.StatusUnauthorized
}
