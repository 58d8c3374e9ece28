package api

import (
	"errors"
	"maps"
	"math"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/trust/policy"
)

// problem turns an error into an RFC 9457 document. It logs the route and not the
// URL, whose query may hold a credential.
func (s *server) problem(err error, route string) (huma.StatusError, http.Header) {
	header := http.Header{}
	if problem, ok := errors.AsType[huma.StatusError](err); ok {
		return problem, header
	}
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok {
		return huma.NewError(routing.Code, "no operation has this method and path; /openapi.json lists them"), header
	}
	explained := failure.Explain(err)
	switch explained.Kind {
	case failure.Internal:
		s.log.Error("request failed", "route", route, "error", err)
	case failure.Unauthenticated:
		header.Set(echo.HeaderWWWAuthenticate, "Bearer")
	case failure.RateLimited:
		header.Set(echo.HeaderRetryAfter, strconv.Itoa(int(math.Ceil(explained.RetryAfter.Seconds()))))
	}
	mistakes, _ := errors.AsType[policy.Mistakes](err)
	details := make([]error, len(mistakes))
	for i, mistake := range mistakes {
		details[i] = &huma.ErrorDetail{Location: mistake.Place(), Message: mistake.Message, Value: mistake}
	}
	return huma.NewError(explained.Kind.HTTPStatus(), explained.Message, details...), header
}

// writeError answers for everything outside huma's operations.
func (s *server) writeError(err error, c echo.Context) {
	if c.Response().Committed {
		return
	}
	problem, header := s.problem(err, c.Path())
	header.Set(echo.HeaderContentType, "application/problem+json")
	maps.Copy(c.Response().Header(), header)
	c.Response().WriteHeader(problem.GetStatus())
	_ = writeJSON(c.Response(), problem) // it fails only if the client has gone
}
