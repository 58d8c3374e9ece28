package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
)

// routeStatements uses POST for what only reads, to keep a subject out of proxies' logs.
func (s *server) routeStatements() {
	type fetch struct {
		InOrg
		Conditional
		Body v1.StatementRequest
	}
	routeResponse(s, post("/v1/orgs/{org}/statement", "getStatement", "Get the signed statement about one subject"),
		func(ctx context.Context, actor access.Actor, in *fetch) (*file, error) {
			return in.respond(s.registry.Statements.Get(ctx, actor, in.Org, in.Body))
		})

	type follow struct {
		InOrg
		LastEventID string `header:"Last-Event-ID" doc:"The ETag, without its quotes, of the statement in hand."`
		Body        v1.StatementRequest
	}
	routeResponse(s, streaming(post("/v1/orgs/{org}/statement/events", "followStatement", "Follow that statement as server-sent events")),
		func(ctx context.Context, actor access.Actor, in *follow) (*huma.StreamResponse, error) {
			stream, err := s.registry.Statements.Follow(ctx, actor, in.Org, in.Body, in.LastEventID)
			return &huma.StreamResponse{Body: func(response huma.Context) {
				defer stream.Close()
				s.sendEvents(ctx, humaecho.UnwrapV4(response).Response(), stream.Next)
			}}, err
		})
}
