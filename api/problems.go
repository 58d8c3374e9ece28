package api

import (
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/carded-mcp/carded/registry"
)

var statuses = map[registry.Kind]int{
	registry.Internal:        http.StatusInternalServerError,
	registry.Invalid:         http.StatusBadRequest,
	registry.Unauthenticated: http.StatusUnauthorized,
	registry.Forbidden:       http.StatusForbidden,
	registry.NotFound:        http.StatusNotFound,
	registry.Conflict:        http.StatusConflict,
	registry.Unavailable:     http.StatusServiceUnavailable,
}

// problem turns an error into an RFC 9457 document. It logs the route and not the
// URL, whose query may hold a credential.
func (s *server) problem(err error, route string) huma.StatusError {
	if problem, ok := errors.AsType[huma.StatusError](err); ok {
		return problem
	}
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok {
		return huma.NewError(routing.Code, "no operation has this method and path; /openapi.json lists them")
	}
	explained := registry.Explain(err)
	if explained.Kind == registry.Internal {
		s.log.Error("request failed", "route", route, "error", err)
	}
	return huma.NewError(statuses[explained.Kind], explained.Message)
}

// writeError answers for everything outside huma's operations.
func (s *server) writeError(err error, c echo.Context) {
	if c.Response().Committed {
		return
	}
	problem := s.problem(err, c.Path())
	header := c.Response().Header()
	header.Set(echo.HeaderContentType, "application/problem+json")
	if problem.GetStatus() == http.StatusUnauthorized {
		header.Set(echo.HeaderWWWAuthenticate, "Bearer")
	}
	c.Response().WriteHeader(problem.GetStatus())
	_ = writeJSON(c.Response(), problem) // it fails only if the client has gone
}
