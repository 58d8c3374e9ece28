package oauth

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/oauthclient"
)

// ClientMetadata returns the Client ID Metadata Document to host at the ClientMetadataURL,
// or at a ClientID that is a URL.
func (c Config) ClientMetadata() ([]byte, error) {
	identity := c.identity()
	identity.MetadataURL = cmp.Or(c.ClientMetadataURL, c.ClientID)
	if err := oauthclient.CheckMetadataURL(identity.MetadataURL); err != nil {
		return nil, err
	}
	back, err := c.redirect()
	if err != nil {
		return nil, err
	}
	return json.Marshal(identity.Metadata(back.uri(int(back.port))), jsontext.WithIndent("  "))
}

// boundIssuer returns the one issuer at which the configured client may be used, if there is one.
func (h *Handler) boundIssuer(kept *record) string {
	if h.config.ClientSecret == "" {
		return h.config.ClientIssuer
	}
	return cmp.Or(h.config.ClientIssuer, kept.SecretIssuer)
}

func (h *Handler) mayUseClientAt(issuer string, kept *record) bool {
	bound := h.boundIssuer(kept)
	return bound == "" || oauthclient.SameIssuer(bound, issuer)
}

// bindToApproval binds a secret to the issuer that was given or, failing any other
// binding, to the only one that is approved.
func (h *Handler) bindToApproval(kept *record, l limits) {
	if h.config.ClientSecret == "" {
		return
	}
	kept.SecretIssuer = h.boundIssuer(kept)
	if approved := l.permit.Decision.AllowedIssuers; kept.SecretIssuer == "" && kept.SecretEndpoint == "" && len(approved) == 1 {
		kept.SecretIssuer = approved[0]
	}
}

// chooseIssuer prefers the issuer of the kept grant, since that spares a sign-in.
func (h *Handler) chooseIssuer(issuers []string, kept *record) (string, error) {
	usable := keepOnly(issuers, func(issuer string) bool { return h.mayUseClientAt(issuer, kept) })
	if len(usable) == 0 {
		return "", boundElsewhere(h.boundIssuer(kept))
	}
	known := slices.IndexFunc(usable, func(issuer string) bool { return oauthclient.SameIssuer(issuer, kept.Grant.Issuer) })
	return usable[max(known, 0)], nil
}

// bindTo binds a secret to the issuer that is about to get it, unless it belongs to another.
func (h *Handler) bindTo(kept *record, issuer oauthclient.Issuer) error {
	switch {
	case !h.mayUseClientAt(issuer.ID, kept):
		return boundElsewhere(h.boundIssuer(kept))
	case h.config.ClientSecret == "":
		return nil
	case h.boundIssuer(kept) == "" && kept.SecretEndpoint != "" && kept.SecretEndpoint != issuer.TokenEndpoint:
		return boundElsewhere(kept.SecretEndpoint)
	}
	kept.SecretIssuer, kept.SecretEndpoint = issuer.ID, ""
	return nil
}

func boundElsewhere(issuer string) error {
	return fmt.Errorf("the OAuth client belongs to the issuer at %s, and the server names another; if it has moved, say so with --client-issuer", card.Quote(issuer))
}
