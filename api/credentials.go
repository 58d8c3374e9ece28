package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
)

func (s *server) routeCredentials() {
	routeInOrg(s, withSecrets(post("/v1/orgs/{org}/credentials", "setCredential", "Give the organisation's own origin at a URL a key or client credentials")),
		s.registry.Origins.SetCredential)
	routeInOrg(s, withSecrets(create("/v1/orgs/{org}/server-sign-ins", "beginServerSignIn", "Begin a sign-in to a server, in a browser")),
		s.registry.Origins.BeginSignIn)
	route(s, withSecrets(post("/v1/server-sign-ins/finish", "finishServerSignIn", "Finish a sign-in that this token began, and keep its credential")),
		func(ctx context.Context, actor access.Actor, in *struct{ Body v1.ServerSignInAnswer }) (v1.Origin, error) {
			return s.registry.Origins.FinishSignIn(ctx, actor, in.Body)
		})
	route(s, operation(http.MethodDelete, "/v1/origins/{id}/credential", "removeCredential", "Delete an origin's credential"),
		func(ctx context.Context, actor access.Actor, in *ByID) (v1.Origin, error) {
			return s.registry.Origins.RemoveCredential(ctx, actor, in.ID)
		})
}

const takesSecrets = "takesSecrets"

// withSecrets marks an operation whose body no answer may repeat.
func withSecrets(op huma.Operation) huma.Operation {
	op.Metadata = map[string]any{takesSecrets: true}
	return op
}

// dropSecrets is a [huma.Transformer]. Huma's refusal of a body quotes that body.
func dropSecrets(ctx huma.Context, _ string, answer any) (any, error) {
	if problem, ok := answer.(*huma.ErrorModel); ok && ctx.Operation().Metadata[takesSecrets] != nil {
		for _, detail := range problem.Errors {
			detail.Value = nil
		}
	}
	return answer, nil
}
