package api

import (
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"

	"github.com/carded-mcp/carded/registry"
)

type actorKey struct{}

func (s *server) authenticate(r *http.Request) (registry.Actor, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		secret = ""
	}
	return s.registry.Authenticate(strings.TrimSpace(secret))
}

// requireToken runs before a body is read. An operation needs a token unless it
// says that it does not.
func (s *server) requireToken(ctx huma.Context, next func(huma.Context)) {
	if ctx.Operation().Security != nil {
		next(ctx)
		return
	}
	c := humaecho.UnwrapV4(ctx)
	actor, err := s.authenticate(c.Request())
	if err != nil {
		c.Error(err)
		return
	}
	next(huma.WithValue(ctx, actorKey{}, actor))
}
