package api

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/registry"
)

// OriginRequest names an origin to register.
type OriginRequest struct {
	URL string `json:"url" doc:"A site, a card or an MCP endpoint."`
	Org string `json:"org,omitempty" doc:"The only organisation to see it; by default the caller's or, for an operator, all."`
}

// ImportBatch checks its own fields. Huma would decode every entry to do that,
// and refuse the batch for one that it cannot.
type ImportBatch registry.ImportRequest

// UnmarshalJSON implements [json.Unmarshaler].
func (b *ImportBatch) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, (*registry.ImportRequest)(b), json.RejectUnknownMembers(true))
}

func (s *server) routeOrigins() {
	route(s, post("/v1/origins", "addOrigin", "Register an origin, or find the one at that URL"),
		func(ctx context.Context, actor registry.Actor, in *struct{ Body OriginRequest }) (registry.Origin, error) {
			return s.registry.AddOrigin(ctx, actor, in.Body.Org, in.Body.URL)
		})

	importing := large(post("/v1/imports", "import", "Register a batch of origins, or of another registry's entries"))
	importing.SkipValidateBody = true
	route(s, importing,
		func(ctx context.Context, actor registry.Actor, in *struct{ Body ImportBatch }) (registry.ImportResult, error) {
			return s.registry.Import(ctx, actor, registry.ImportRequest(in.Body))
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

	type withdraw struct {
		ByID
		Why
	}
	route(s, operation(http.MethodDelete, "/v1/origins/{id}", "withdrawOrigin", "Stop crawling an origin, and delist its servers"),
		func(ctx context.Context, actor registry.Actor, in *withdraw) (registry.Origin, error) {
			return s.registry.Withdraw(ctx, actor, in.ID, in.Note)
		})

	route(s, post("/v1/origins/{id}/crawl", "crawlOrigin", "Crawl every path of an origin now"),
		func(ctx context.Context, actor registry.Actor, in *ByID) (registry.Report, error) {
			return s.registry.Crawl(ctx, actor, in.ID)
		})
}
