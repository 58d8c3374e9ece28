package operator

import (
	"errors"
	"strings"

	"github.com/carded-mcp/carded/registry/signin"
)

// signInFlags describe the identity provider that people sign in with.
type signInFlags struct {
	OIDCIssuer       string   `name:"oidc-issuer" placeholder:"URL" help:"Let people sign in with this OpenID Connect provider."`
	OIDCClientID     string   `name:"oidc-client-id" placeholder:"ID" help:"The registry's client id there. Its redirect URI is /auth/callback at the public URL."`
	OIDCClientSecret string   `name:"oidc-client-secret" placeholder:"SECRET" help:"The client's secret, unless it is a public client."`
	OIDCScopes       []string `name:"oidc-scopes" default:"email,profile,groups" placeholder:"SCOPE" help:"Scopes to ask for besides openid (default: ${default})."`
	OIDCGroupsClaim  string   `name:"oidc-groups-claim" default:"groups" placeholder:"CLAIM" help:"The ID token's claim that holds a person's groups; dots lead into objects (default: ${default})."`
	// The separator is not a comma, which a directory's group names are full of.
	OIDCGroups []signin.GroupMapping `name:"oidc-group" sep:";" placeholder:"GROUP=ORG:ROLE" help:"Give a group's members the role admin or host in an organisation, or with GROUP=operator the instance."`
}

// oidc returns nil if no provider is named.
func (f *signInFlags) oidc() (*signin.OIDC, error) {
	if f.OIDCIssuer == "" {
		if f.OIDCClientID != "" || f.OIDCClientSecret != "" || len(f.OIDCGroups) > 0 {
			return nil, errors.New("--oidc-client-id, --oidc-client-secret and --oidc-group need --oidc-issuer")
		}
		return nil, nil
	}
	config := &signin.OIDC{
		Issuer: f.OIDCIssuer, ClientID: f.OIDCClientID, ClientSecret: f.OIDCClientSecret,
		Scopes: strings.Fields(strings.Join(f.OIDCScopes, " ")), GroupsClaim: f.OIDCGroupsClaim, Groups: f.OIDCGroups,
	}
	return config, config.Check()
}
