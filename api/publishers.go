package api

import (
	"context"
	"net/http"

	"github.com/carded-mcp/carded/registry"
)

// SubmissionRequest names an origin that the caller controls.
type SubmissionRequest struct {
	URL string `json:"url"`
}

// VerificationRequest says that a challenge's proof is published.
type VerificationRequest struct {
	URL   string `json:"url"`
	Token string `json:"token" doc:"The token from the challenge."`
}

func (s *server) routePublishers() {
	open := s.registry.Openness().Submissions
	route(s, openIf(open, post("/v1/submissions", "submit", "Learn how to prove control of an origin")),
		func(ctx context.Context, actor registry.Actor, in *struct{ Body SubmissionRequest }) (registry.Challenge, error) {
			return s.registry.Submit(actor, callerOf(ctx).client, in.Body.URL)
		})
	route(s, openIf(open, post("/v1/submissions/verify", "verifySubmission", "Have the proof checked, which lists the origin and activates the token")),
		func(ctx context.Context, actor registry.Actor, in *struct{ Body VerificationRequest }) (registry.Origin, error) {
			return s.registry.Verify(ctx, actor, callerOf(ctx).client, in.Body.URL, in.Body.Token)
		})

	routeResponse(s, openIf(true, get("/v1/servers/{id}/badge.svg", "badge", "Get a status badge, which needs no token if a publisher submitted the server")),
		func(_ context.Context, actor registry.Actor, in *ByID) (*file, error) {
			status, err := s.registry.Badge(actor, in.ID)
			return &file{Status: http.StatusOK, ContentType: "image/svg+xml", CacheControl: "no-cache", Body: badge(status)}, err
		})
}
