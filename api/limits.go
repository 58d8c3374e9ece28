package api

import (
	"errors"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"github.com/carded-mcp/carded/internal/ratelimit"
	"github.com/carded-mcp/carded/registry/failure"
)

// Limits are requests a minute, all of which may come at once. Zero is no limit.
// Each replica counts for itself.
type Limits struct {
	// Failures counts failed authentications, by client address.
	Failures int
	// Anonymous counts requests without a token, by client address. The console's
	// pages have an allowance of the same size.
	Anonymous int
	// Token counts writes and costly reads, by token.
	Token int
}

// limiters are nil where there is no limit.
type limiters struct{ failures, anonymous, pages, token *ratelimit.Limiter }

func (l Limits) limiters() limiters {
	return limiters{perMinute(l.Failures), perMinute(l.Anonymous), perMinute(l.Anonymous), perMinute(l.Token)}
}

func perMinute(n int) *ratelimit.Limiter {
	if n <= 0 {
		return nil
	}
	return &ratelimit.Limiter{Burst: n, Interval: time.Minute / time.Duration(n)}
}

func take(limiter *ratelimit.Limiter, key, message string) error {
	if limiter == nil {
		return nil
	}
	if wait := limiter.Take(key, time.Now()); wait > 0 {
		return &failure.Error{Kind: failure.RateLimited, Message: message, RetryAfter: wait}
	}
	return nil
}

const (
	tooManyByAddress = "too many requests from this address; wait and try again"
	tooManyByToken   = "too many requests with this token; wait and try again"
	tooManyFailures  = "the token is missing or not valid, as in too many requests from this address"
)

// neverLimited are the operations that probes need, and those by which trust is
// taken away or hosts learn of that. To delay one could leave an allow standing.
var neverLimited = map[string]bool{
	"health": true, "ready": true, "keys": true, "signedRevocationsForAll": true, "report": true, "reportSightings": true, "getStatement": true, "followStatement": true,
	"revokeForAll": true, "revoke": true, "withdrawApproval": true, "reject": true, "retire": true, "revokeToken": true, "disableBasePath": true,
	"revokeEnrollment": true, "revokeDevice": true,
}

// costlyReads search, compare or go through history.
var costlyReads = map[string]bool{
	"listServers": true, "diffVersions": true, "listQueue": true, "listApprovals": true, "listAudit": true, "listAuditForAll": true,
	"listInventory": true, "exportInventory": true, "coverage": true, "listExposure": true,
}

// limitOperations runs once the caller is known, and before a body is read.
func (s *server) limitOperations(ctx huma.Context, next func(huma.Context)) {
	var err error
	switch op, who := ctx.Operation(), callerOf(ctx.Context()); {
	case neverLimited[op.OperationID]:
	case who.actor.Role == "":
		err = take(s.limiters.anonymous, who.client, tooManyByAddress)
	case op.Method != http.MethodGet || costlyReads[op.OperationID]:
		err = take(s.limiters.token, who.actor.TokenID, tooManyByToken)
	}
	if err != nil {
		humaecho.UnwrapV4(ctx).Error(err)
		return
	}
	next(ctx)
}

// limitFailures turns a 401 into a 429 once an address has had too many. Only
// failures come here, so a good token is never held up by its neighbours' bad ones.
func (s *server) limitFailures(write echo.HTTPErrorHandler) echo.HTTPErrorHandler {
	return func(err error, c echo.Context) {
		if refusal, ok := errors.AsType[*failure.Error](err); ok && refusal.Kind == failure.Unauthenticated {
			if limited := take(s.limiters.failures, ClientOf(c), tooManyFailures); limited != nil {
				// This tells a client that waiting will not help: the token is at fault.
				c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
				err = limited
			}
		}
		write(err, c)
	}
}

// limitPages limits the routes that mount adds. It registers each again behind
// the limit, so that no other route pays for telling them apart.
func (s *server) limitPages(mount func()) {
	limit := func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if err := take(s.limiters.pages, ClientOf(c), tooManyByAddress); err != nil {
				return err
			}
			return next(c)
		}
	}
	var again []func()
	s.echo.OnAddRouteHandler = func(_ string, route echo.Route, handler echo.HandlerFunc, own []echo.MiddlewareFunc) {
		again = append(again, func() { s.echo.Add(route.Method, route.Path, handler, append([]echo.MiddlewareFunc{limit}, own...)...) })
	}
	mount()
	s.echo.OnAddRouteHandler = nil
	for _, add := range again {
		add()
	}
}
