package api

import (
	"context"
	"net/http"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
)

func (s *server) routePublishers() {
	open := s.registry.Gate.Openness().Submissions
	route(s, openIf(open, post("/v1/submissions", "submit", "Learn how to prove control of an origin")),
		func(ctx context.Context, actor access.Actor, in *struct{ Body v1.SubmissionRequest }) (v1.Challenge, error) {
			return s.registry.Publishers.Submit(actor, callerOf(ctx).client, in.Body.URL)
		})
	route(s, openIf(open, post("/v1/submissions/verify", "verifySubmission", "Have the proof checked, which lists the origin and activates the token")),
		func(ctx context.Context, actor access.Actor, in *struct{ Body v1.VerificationRequest }) (v1.Origin, error) {
			return s.registry.Publishers.Verify(ctx, actor, callerOf(ctx).client, in.Body.URL, in.Body.Token)
		})

	routeResponse(s, openIf(true, get("/v1/servers/{id}/badge.svg", "badge", "Get a status badge, which needs no token if a publisher submitted the server")),
		func(_ context.Context, actor access.Actor, in *ByID) (*file, error) {
			status, err := s.registry.Servers.Badge(actor, in.ID)
			return &file{Status: http.StatusOK, ContentType: "image/svg+xml", CacheControl: "no-cache", Body: badge(status)}, err
		})
}
