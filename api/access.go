package api

import (
	"context"
	"net/http"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
)

// Why is the query parameter that says why something is deleted.
type Why struct {
	Note string `query:"note" doc:"Why, for the audit trail."`
}

func (s *server) routeAccess() {
	route(s, get("/v1/whoami", "whoami", "Get the token's role and organisation"),
		func(_ context.Context, actor access.Actor, _ *struct{}) (v1.Caller, error) {
			return v1.Caller(actor), nil
		})

	route(s, create("/v1/orgs", "createOrganization", "Create an organisation"),
		func(ctx context.Context, actor access.Actor, in *struct{ Body v1.OrganizationRequest }) (v1.Organization, error) {
			return s.registry.Accounts.CreateOrganization(ctx, actor, in.Body.Name)
		})
	route(s, get("/v1/orgs", "listOrganizations", "List the organisations that the token may act in"),
		func(_ context.Context, actor access.Actor, _ *struct{}) (v1.OrganizationList, error) {
			return s.registry.Accounts.Organizations(actor)
		})

	route(s, create("/v1/tokens", "createToken", "Make a token"),
		func(ctx context.Context, actor access.Actor, in *struct{ Body v1.TokenRequest }) (v1.NewToken, error) {
			return s.registry.Accounts.CreateToken(ctx, actor, in.Body)
		})
	type listTokens struct {
		Org   string `query:"org" doc:"By default the token's organisation or, for an operator, all."`
		Ended bool   `query:"ended" doc:"Include the expired and revoked ones."`
	}
	route(s, get("/v1/tokens", "listTokens", "List tokens"),
		func(ctx context.Context, actor access.Actor, in *listTokens) (v1.TokenList, error) {
			return s.registry.Accounts.Tokens(ctx, actor, in.Org, in.Ended)
		})
	type revokeToken struct {
		ByID
		Why
	}
	route(s, operation(http.MethodDelete, "/v1/tokens/{id}", "revokeToken", "Revoke a token on every replica"),
		func(ctx context.Context, actor access.Actor, in *revokeToken) (v1.Token, error) {
			return s.registry.Accounts.RevokeToken(ctx, actor, in.ID, in.Note)
		})
}
