package api

import (
	"context"
	"net/http"

	"github.com/carded-mcp/carded/registry"
)

// OrganizationRequest names an organisation to create.
type OrganizationRequest struct {
	Name string `json:"name"`
}

// Why is the query parameter that says why something is deleted.
type Why struct {
	Note string `query:"note" doc:"Why, for the audit trail."`
}

func (s *server) routeAccess() {
	route(s, get("/v1/whoami", "whoami", "Get the token's role and organisation"),
		func(_ context.Context, actor registry.Actor, _ *struct{}) (registry.Actor, error) { return actor, nil })

	route(s, create("/v1/orgs", "createOrganization", "Create an organisation"),
		func(ctx context.Context, actor registry.Actor, in *struct{ Body OrganizationRequest }) (registry.Organization, error) {
			return s.registry.CreateOrganization(ctx, actor, in.Body.Name)
		})
	route(s, get("/v1/orgs", "listOrganizations", "List the organisations that the token may act in"),
		func(_ context.Context, actor registry.Actor, _ *struct{}) (registry.OrganizationList, error) {
			return s.registry.Organizations(actor)
		})

	route(s, create("/v1/tokens", "createToken", "Make a token"),
		func(ctx context.Context, actor registry.Actor, in *struct{ Body registry.TokenRequest }) (registry.NewToken, error) {
			return s.registry.CreateToken(ctx, actor, in.Body)
		})
	type listTokens struct {
		Org   string `query:"org" doc:"By default the token's organisation or, for an operator, all."`
		Ended bool   `query:"ended" doc:"Include the expired and revoked ones."`
	}
	route(s, get("/v1/tokens", "listTokens", "List tokens"),
		func(ctx context.Context, actor registry.Actor, in *listTokens) (registry.TokenList, error) {
			return s.registry.Tokens(ctx, actor, in.Org, in.Ended)
		})
	type revokeToken struct {
		ByID
		Why
	}
	route(s, operation(http.MethodDelete, "/v1/tokens/{id}", "revokeToken", "Revoke a token on every replica"),
		func(ctx context.Context, actor registry.Actor, in *revokeToken) (registry.Token, error) {
			return s.registry.RevokeToken(ctx, actor, in.ID, in.Note)
		})
}
