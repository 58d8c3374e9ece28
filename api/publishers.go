package api

import (
	"cmp"
	"context"
	"fmt"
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

var badgeColours = map[string]string{"signed": "#1a7f37", "listed": "#0969da", "revoked": "#cf222e", "invalid signature": "#cf222e"}

// badge draws one of the registry's own words, so there is nothing to escape.
func badge(status string) []byte {
	const label, letter, padding = 52, 7, 12
	width := letter*len(status) + padding
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="20" role="img" aria-label="carded: %[2]s">`+
		`<rect width="%[1]d" height="20" rx="3" fill="%[3]s"/><path d="M3 0h49v20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3z" fill="#444"/>`+
		`<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle">`+
		`<text x="26" y="14">carded</text><text x="%[4]d" y="14">%[2]s</text></g></svg>`,
		label+width, status, cmp.Or(badgeColours[status], "#6e7781"), label+width/2)
}
