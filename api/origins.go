package api

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
)

// ImportBatch checks its own fields. Huma would decode every entry to do that,
// and refuse the batch for one that it cannot.
type ImportBatch v1.ImportRequest

// UnmarshalJSON implements [json.Unmarshaler].
func (b *ImportBatch) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, (*v1.ImportRequest)(b), json.RejectUnknownMembers(true))
}

func (s *server) routeOrigins() {
	route(s, post("/v1/origins", "addOrigin", "Register an origin, or find the one at that URL"),
		func(ctx context.Context, actor access.Actor, in *struct{ Body v1.OriginRequest }) (v1.Origin, error) {
			return s.registry.Origins.Add(ctx, actor, in.Body.Org, in.Body.URL)
		})

	importing := large(post("/v1/imports", "import", "Register a batch of origins, or of another registry's entries"))
	importing.SkipValidateBody = true
	route(s, importing,
		func(ctx context.Context, actor access.Actor, in *struct{ Body ImportBatch }) (v1.ImportResult, error) {
			return s.registry.Origins.Import(ctx, actor, v1.ImportRequest(in.Body))
		})

	type listOrigins struct {
		Paging
		Failing bool `query:"failing" doc:"Only origins whose last crawl failed."`
	}
	route(s, get("/v1/origins", "listOrigins", "List origins"),
		func(ctx context.Context, actor access.Actor, in *listOrigins) (v1.OriginList, error) {
			return s.registry.Origins.List(ctx, actor, "", in.Failing, in.page())
		})

	route(s, get("/v1/origins/{id}", "getOrigin", "Get an origin with its latest crawls"),
		func(ctx context.Context, actor access.Actor, in *ByID) (v1.OriginHistory, error) {
			return s.registry.Origins.History(ctx, actor, in.ID)
		})

	type withdraw struct {
		ByID
		Why
	}
	route(s, operation(http.MethodDelete, "/v1/origins/{id}", "withdrawOrigin", "Stop crawling an origin, and delist its servers"),
		func(ctx context.Context, actor access.Actor, in *withdraw) (v1.Origin, error) {
			return s.registry.Origins.Withdraw(ctx, actor, in.ID, in.Note)
		})

	route(s, post("/v1/origins/{id}/crawl", "crawlOrigin", "Crawl every path of an origin now"),
		func(ctx context.Context, actor access.Actor, in *ByID) (v1.CrawlReport, error) {
			return s.registry.Origins.Crawl(ctx, actor, in.ID)
		})
}
