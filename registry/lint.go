package registry

import (
	"cmp"
	"context"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/crawler/lint"
)

// Finding is something wrong with what an origin publishes, and how to mend it.
type Finding = lint.Finding

// Lint crawls an origin afresh and says what its publisher should mend. It stores nothing.
func (r *Registry) Lint(ctx context.Context, actor Actor, originID string) ([]Finding, error) {
	origin, err := r.origin(ctx, actor, originID)
	if err = cmp.Or(err, r.throttlePublisher(actor)); err != nil {
		return nil, err
	}
	parsed, err := crawler.ParseOrigin(origin.URL)
	if err != nil {
		return nil, err
	}
	return lint.Check(lint.Crawl(ctx, r.config.Crawler, crawler.Job{Origin: parsed, Now: r.now(), Thorough: true})), nil
}
