package api

import (
	"context"

	"github.com/carded-mcp/carded/registry"
)

func (s *server) routeAllowlist() {
	type allowlist struct {
		InOrg
		Conditional
		Format string `query:"format" default:"jws" enum:"jws"`
	}
	routeResponse(s, get("/v1/orgs/{org}/allowlist", "getAllowlist", "Get what an organisation allows"),
		func(ctx context.Context, actor registry.Actor, in *allowlist) (*file, error) {
			return in.respond(s.registry.SignedAllowlist(ctx, actor, in.Org))
		})
}
