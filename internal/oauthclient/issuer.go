package oauthclient

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/carded-mcp/carded/card"
)

// Issuer is an authorization server's metadata (RFC 8414).
type Issuer struct {
	ID                    string   `json:"issuer"`
	AuthorizationEndpoint string   `json:"authorization_endpoint"`
	TokenEndpoint         string   `json:"token_endpoint"`
	RegistrationEndpoint  string   `json:"registration_endpoint"`
	Scopes                []string `json:"scopes_supported"`
	AuthMethods           []string `json:"token_endpoint_auth_methods_supported"`
	ChallengeMethods      []string `json:"code_challenge_methods_supported"`
	TakesMetadataURLs     bool     `json:"client_id_metadata_document_supported"`
	NamesItself           bool     `json:"authorization_response_iss_parameter_supported"`

	// guessed means that it publishes no metadata, and these are the defaults of 2025-03-26.
	guessed bool
}

// SameIssuer reports whether two URLs name one issuer. Real servers differ from their
// own issuers by a trailing slash.
func SameIssuer(a, b string) bool {
	first, err := card.ParseAddress(a)
	second, otherErr := card.ParseAddress(b)
	return err == nil && otherErr == nil && first == second
}

// Issuer reads the metadata of one of a resource's issuers, which must be about that issuer.
func (c Client) Issuer(ctx context.Context, resource Resource, url string) (Issuer, error) {
	issuer, err := c.readIssuer(ctx, resource, url)
	if err != nil {
		return Issuer{}, fmt.Errorf("cannot use the authorization server %s: %w", card.Quote(url), err)
	}
	return issuer, nil
}

func (c Client) readIssuer(ctx context.Context, resource Resource, url string) (Issuer, error) {
	address, err := card.ParseAddress(url)
	if err != nil {
		return Issuer{}, err
	}
	issuer, err := firstDocument(issuerMetadataURLs(address), func(place string) (Issuer, error) {
		issuer, err := getDocument[Issuer](ctx, c, place, resource.endpoint)
		if err != nil {
			return issuer, err
		}
		return issuer, issuer.check(url, resource.endpoint)
	})
	if !errors.Is(err, errAbsent) {
		return issuer, err
	}
	base := address.Site() + address.Path
	return Issuer{
		ID: url, AuthorizationEndpoint: base + "/authorize", TokenEndpoint: base + "/token", RegistrationEndpoint: base + "/register",
		ChallengeMethods: []string{challengeMethod}, guessed: true,
	}, resource.missing
}

// issuerMetadataURLs returns the places of RFC 8414 and OpenID Connect, in the order that MCP gives.
func issuerMetadataURLs(issuer card.Address) []string {
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	site, path := issuer.Site(), issuer.Path
	return slices.Compact([]string{site + oauth + path, site + openID + path, site + path + openID})
}

func (i Issuer) check(url string, from card.Address) error {
	switch {
	case i.ID == "" && i.TokenEndpoint == "":
		return errAbsent // some other JSON, such as an error
	case !SameIssuer(i.ID, url):
		return fmt.Errorf("its metadata is that of another issuer, %s", card.Quote(i.ID))
	case i.TokenEndpoint == "":
		return errors.New("its metadata has no token endpoint")
	}
	for _, endpoint := range []string{i.TokenEndpoint, i.AuthorizationEndpoint, i.RegistrationEndpoint} {
		if err := checkAddress(endpoint, from); err != nil && endpoint != "" {
			return fmt.Errorf("its metadata names the endpoint %s: %w", card.Quote(endpoint), err)
		}
	}
	return nil
}
