package ingest

import (
	"cmp"
	"context"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/crawler/lint"
	"github.com/carded-mcp/carded/registry/access"
)

// Finding is something wrong with what an origin publishes, and how to mend it.
type Finding = lint.Finding

// Lint crawls an origin afresh and says what its publisher should mend. It stores nothing.
func (o *Origins) Lint(ctx context.Context, actor access.Actor, originID string) ([]Finding, error) {
	origin, err := o.gate.Origin(ctx, actor, originID)
	if err = cmp.Or(err, o.gate.ThrottlePublisher(actor)); err != nil {
		return nil, err
	}
	parsed, err := crawler.ParseOrigin(origin.URL)
	if err != nil {
		return nil, err
	}
	return lint.Check(lint.Crawl(ctx, o.config.Crawler, crawler.Job{Origin: parsed, Now: o.view.Now(), Thorough: true})), nil
}
