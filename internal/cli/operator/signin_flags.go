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
	OIDCScopes       []string `name:"oidc-scopes" placeholder:"SCOPE" help:"Scopes to ask for besides openid (default: those of email, profile and groups that the provider lists)."`
	OIDCGroupsClaim  string   `name:"oidc-groups-claim" default:"groups" placeholder:"CLAIM" help:"The claim that holds a person's groups; dots lead into objects (default: ${default})."`
	OIDCRolesClaim   string   `name:"oidc-roles-claim" default:"roles" placeholder:"CLAIM" help:"The same for app roles (default: ${default})."`
	// The separator is not a comma, which a directory's group names are full of.
	OIDCGroups  []signin.Mapping `name:"oidc-group" sep:";" placeholder:"GROUP=ORG:ROLE" help:"Give a group's members the role admin or host in an organisation, or with GROUP=operator the instance."`
	OIDCRoles   []signin.Mapping `name:"oidc-role" sep:";" placeholder:"APPROLE=ORG:ROLE" help:"The same for those who have an app role."`
	OIDCEmails  []signin.Mapping `name:"oidc-email" sep:";" placeholder:"ADDRESS=ORG:ROLE" help:"The same for one verified address."`
	OIDCDomains []signin.Mapping `name:"oidc-domain" sep:";" placeholder:"DOMAIN=ORG:ROLE" help:"The same for a Google Workspace's hosted domain."`
}

// oidc returns nil if no provider is named.
func (f *signInFlags) oidc() (*signin.OIDC, error) {
	if f.OIDCIssuer == "" {
		if f.OIDCClientID != "" || f.OIDCClientSecret != "" || len(f.OIDCGroups)+len(f.OIDCRoles)+len(f.OIDCEmails)+len(f.OIDCDomains) > 0 {
			return nil, errors.New("--oidc-client-id, --oidc-client-secret and mappings such as --oidc-group need --oidc-issuer")
		}
		return nil, nil
	}
	config := &signin.OIDC{
		Issuer: f.OIDCIssuer, ClientID: f.OIDCClientID, ClientSecret: f.OIDCClientSecret,
		GroupsClaim: f.OIDCGroupsClaim, RolesClaim: f.OIDCRolesClaim,
		Mappings: signin.Mappings{Groups: f.OIDCGroups, AppRoles: f.OIDCRoles, Emails: f.OIDCEmails, Domains: f.OIDCDomains},
	}
	if f.OIDCScopes != nil {
		config.Scopes = strings.Fields(strings.Join(f.OIDCScopes, " "))
	}
	return config, config.Check()
}
