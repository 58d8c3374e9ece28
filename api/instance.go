package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/go-json-experiment/json"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
)

const (
	healthPath = "/healthz"
	readyPath  = "/readyz"
)

func (s *server) routeInstance(metrics prometheus.Gatherer) {
	route(s, withoutToken(get(healthPath, "health", "Check that the process is alive")),
		func(context.Context, access.Actor, *struct{}) (v1.Health, error) { return v1.Health{Status: "ok"}, nil })

	route(s, withoutToken(get(readyPath, "ready", "Check that this replica is current enough to decide")),
		func(context.Context, access.Actor, *struct{}) (v1.Health, error) {
			return v1.Health{Status: "ok"}, s.registry.Ready()
		})

	routeResponse(s, withoutToken(get("/.well-known/jwks.json", "keys", "Get the public keys that sign lists")),
		func(context.Context, access.Actor, *struct{}) (*file, error) {
			keys, err := json.Marshal(s.registry.Lists.PublicKeys())
			return &file{Status: http.StatusOK, ContentType: "application/json", Body: keys}, err
		})

	route(s, operation(http.MethodDelete, "/v1/hold", "releaseHold", "End the hold that follows a restore"),
		func(ctx context.Context, actor access.Actor, in *struct{ Why }) (v1.HoldRelease, error) {
			return s.registry.Hold.Release(ctx, actor, in.Note)
		})

	route(s, get("/v1/orgs/{org}/advisory-sources", "listAdvisorySources", "List the sources of advisories, with their ages and problems"),
		func(_ context.Context, actor access.Actor, in *InOrg) (v1.AdvisorySourceList, error) {
			return s.registry.Advisories.Sources(actor, in.Org)
		})

	exposition := promhttp.HandlerFor(metrics, promhttp.HandlerOpts{})
	routeResponse(s, get("/metrics", "metrics", "Get Prometheus metrics"),
		func(_ context.Context, actor access.Actor, _ *struct{}) (*huma.StreamResponse, error) {
			return &huma.StreamResponse{Body: func(ctx huma.Context) {
				c := humaecho.UnwrapV4(ctx)
				exposition.ServeHTTP(c.Response(), c.Request())
			}}, actor.CanOperate()
		})
}
