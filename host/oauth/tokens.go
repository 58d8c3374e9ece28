package oauth

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/oauth2"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/oauthclient"
)

// errNotSignedIn is the one error after which the SDK's transport sends a request
// without a token, so that the server can ask for sign-in.
var errNotSignedIn = &oauth2.RetrieveError{ErrorCode: "invalid_grant", ErrorDescription: "not signed in"}

// token returns the kept token, refreshed if need be. Why there is none comes out
// in [Handler.Authorize], if the server asks for one.
func (h *Handler) token(ctx context.Context) (*oauth2.Token, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	limits := h.limitsIn(ctx)
	if grant := h.store.Grant; grant.Fresh() && limits.cover(grant) {
		return grant.Token(), nil
	}
	if h.store.Grant.AccessToken == "" && !h.store.exists() {
		return nil, errNotSignedIn
	}
	err := h.store.update(ctx, func(kept *record) error {
		if kept.Grant.Fresh() || kept.Grant.Issuer == "" || !limits.cover(kept.Grant) || !h.mayUseClientAt(kept.Grant.Issuer, kept) {
			return nil
		}
		return h.refresh(ctx, kept)
	})
	grant := h.store.Grant
	// A token that has seconds left is better than none.
	if grant.AccessToken == "" || !limits.cover(grant) || !grant.Expiry.IsZero() && time.Now().After(grant.Expiry) {
		return nil, errNotSignedIn
	}
	if limits.permit.Monitored && grant.Issuer != "" {
		limits.noteUnapproved(offer{issuers: []string{grant.Issuer}, scopes: grant.Scopes})
	}
	if err != nil {
		h.config.Logger.Warn("cannot refresh the server's token", "error", err)
	}
	return grant.Token(), nil
}

// refresh renews a kept grant. One that the issuer refuses loses its refresh token, so
// that no guard sends it again.
func (h *Handler) refresh(ctx context.Context, kept *record) error {
	grant := kept.Grant
	if grant.Client.ID == h.config.ClientID {
		grant.Client.Secret = h.config.ClientSecret
	}
	// To give up halfway would spend the old token and lose the new one.
	grant, err := h.client.Refresh(context.WithoutCancel(ctx), grant)
	if errors.Is(err, oauthclient.ErrRefused) {
		kept.Grant.RefreshToken = ""
	} else if err == nil {
		h.keep(kept, grant)
	}
	return err
}

// keep leaves out a secret that the configuration supplies.
func (h *Handler) keep(kept *record, grant oauthclient.Grant) {
	if grant.Client.ID == h.config.ClientID {
		grant.Client.Secret = ""
	}
	kept.Grant = grant
}

// cover reports whether a grant's issuer and scopes may be used.
func (l limits) cover(grant oauthclient.Grant) bool {
	if l.permit.Monitored {
		return true
	}
	if len(l.unapprovedScopes(grant.Scopes)) > 0 {
		return false
	}
	if grant.Issuer != "" {
		return l.approvesIssuer(grant.Issuer)
	}
	// The first release kept no issuer, but a token endpoint below an issuer's URL is that issuer's.
	endpoint, err := card.ParseAddress(grant.TokenEndpoint)
	return err == nil && (l.approvesIssuer(endpoint.Site()) ||
		slices.ContainsFunc(l.permit.Decision.AllowedIssuers, func(issuer string) bool { return card.Protects(issuer, endpoint) }))
}
