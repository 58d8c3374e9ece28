package api

import (
	"context"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry"
)

// OriginRequest names an origin to register.
type OriginRequest struct {
	URL string `json:"url" doc:"A site, a card or an MCP endpoint."`
}

func (s *server) routeOrigins() {
	route(s, post("/v1/origins", "addOrigin", "Register an origin, or find the one at that URL"),
		func(ctx context.Context, actor registry.Actor, in *struct{ Body OriginRequest }) (registry.Origin, error) {
			return s.registry.AddOrigin(ctx, actor, in.Body.URL)
		})

	importing := post("/v1/imports", "import", "Register a batch of origins, or of another registry's entries")
	importing.MaxBodyBytes = card.MaxDocumentBytes
	route(s, importing, func(ctx context.Context, actor registry.Actor, in *struct{ Body registry.ImportRequest }) (registry.ImportResult, error) {
		return s.registry.Import(ctx, actor, in.Body)
	})

	type listOrigins struct {
		Paging
		Failing bool `query:"failing" doc:"Only origins whose last crawl failed."`
	}
	route(s, get("/v1/origins", "listOrigins", "List origins"),
		func(ctx context.Context, actor registry.Actor, in *listOrigins) (registry.OriginList, error) {
			return s.registry.Origins(ctx, actor, in.Failing, in.page())
		})

	route(s, get("/v1/origins/{id}", "getOrigin", "Get an origin with its latest crawls"),
		func(ctx context.Context, actor registry.Actor, in *ByID) (registry.OriginHistory, error) {
			return s.registry.History(ctx, actor, in.ID)
		})

	route(s, post("/v1/origins/{id}/crawl", "crawlOrigin", "Crawl every path of an origin now"),
		func(ctx context.Context, actor registry.Actor, in *ByID) (registry.Report, error) {
			return s.registry.Crawl(ctx, actor, in.ID)
		})
}
