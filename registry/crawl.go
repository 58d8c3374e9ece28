package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Report is the outcome of a crawl.
type Report struct {
	Servers  []Server       `json:"servers"`
	Problems []card.Problem `json:"problems"`
}

// CrawlRecord is one crawl in an origin's history.
type CrawlRecord struct {
	StartedAt  time.Time       `json:"started_at"`
	DurationMS int64           `json:"duration_ms"`
	Failed     bool            `json:"failed"`
	Servers    int             `json:"servers"`
	Fetches    []crawler.Fetch `json:"fetches"`
	Problems   []card.Problem  `json:"problems"`
}

// errOvertaken means that another crawl was stored while this one ran.
var errOvertaken = errorf(Conflict, "another crawl of this origin overtook this one; try again")

var errWithdrawn = errorf(Conflict, "the origin has been withdrawn; adding it again takes it up")

// crawlAttempts is how often a requested crawl is made again when overtaken.
const crawlAttempts = 5

// Crawl crawls every path of an origin now. The report has the servers that the
// origin lists, in their last known state where something went wrong.
func (r *Registry) Crawl(ctx context.Context, actor Actor, originID string) (Report, error) {
	if _, err := r.origin(ctx, actor, originID); err != nil {
		return Report{}, err
	}
	if err := r.throttlePublisher(actor); err != nil {
		return Report{}, err
	}
	// The crawl may take the place of a scheduled one, so it outlives a caller who hangs up.
	var result crawlResult
	err := r.turns.take(r.background, originID, true, func(ctx context.Context) error {
		for attempt := 1; ; attempt++ {
			visit, err := r.store.BeginVisit(ctx, originID)
			if err == nil {
				result, err = r.crawl(ctx, visit, true)
			}
			if !errors.Is(err, errOvertaken) || attempt == crawlAttempts {
				return err
			}
		}
	})
	if err == nil {
		err = r.catchUp(ctx)
	}
	if err != nil {
		return Report{}, err
	}
	report, now := Report{Servers: []Server{}, Problems: result.problems}, r.now()
	err = r.view.read(now, func(s *state) error {
		for _, id := range result.serverIDs {
			if server := s.catalog.Server(id); server != nil {
				report.Servers = append(report.Servers, s.describe(server, actor.home(server), now))
			}
		}
		return nil
	})
	return report, err
}

type crawlResult struct {
	serverIDs []string
	problems  []card.Problem
}

// crawl makes one crawl and stores it in one transaction.
func (r *Registry) crawl(ctx context.Context, visit store.Visit, thorough bool) (result crawlResult, err error) {
	if !visit.WithdrawnAt.IsZero() {
		return result, errWithdrawn
	}
	job := crawler.Job{Now: r.now(), Thorough: thorough}
	if job.Origin, err = crawler.ParseOrigin(visit.URL); err != nil {
		return result, err
	}
	if visit.Memory != nil {
		if err := json.Unmarshal(visit.Memory, &job.Memory); err != nil {
			return result, fmt.Errorf("read the notes on %s: %w", visit.ID, err)
		}
	}
	job.Memory.Bodies = visit.Bodies

	began := time.Now()
	report := r.config.Crawler.Crawl(ctx, job)
	took := time.Since(began)
	if err := ctx.Err(); err != nil {
		return result, err // we stopped, so the failures are not the origin's
	}
	memory, err := marshal(report.Memory)
	if err != nil {
		return result, err
	}
	entry, err := marshal(CrawlRecord{
		StartedAt: visit.StartedAt, DurationMS: took.Milliseconds(), Failed: report.Failed,
		Servers: len(report.Servers), Fetches: report.Fetches, Problems: report.Problems,
	})
	if err != nil {
		return result, err
	}

	result.problems = report.Problems
	err = r.store.Write(ctx, func(tx *store.Tx) error {
		origin, err := tx.LockOrigin(ctx, visit.ID)
		if err != nil {
			return err
		}
		if !origin.WithdrawnAt.IsZero() {
			return errWithdrawn
		}
		if !origin.CrawledAt.Equal(visit.CrawledAt) {
			// What this crawl kept from memory may be older than what is stored now.
			return errOvertaken
		}
		if result.serverIDs, err = r.storeServers(ctx, tx, origin, report); err != nil {
			return err
		}
		next := store.Visit{Origin: r.reschedule(origin, report, took), StartedAt: visit.StartedAt, Memory: memory, Bodies: report.Memory.Bodies}
		tx.EndVisit(next, visit.Bodies, entry)
		return nil
	})
	if err == nil {
		r.metrics.crawled(report, took)
	}
	return result, err
}

// storeServers brings an origin's servers in line with a report, and returns
// the ids of those in it.
func (r *Registry) storeServers(ctx context.Context, tx *store.Tx, origin Origin, report crawler.Report) ([]string, error) {
	known, err := tx.LockOriginServers(ctx, origin.ID)
	if err != nil {
		return nil, err
	}
	// A server that is still listed has the first claim to a name or address.
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(known, func(a, b *trust.Server) int { return rank[a.Delisted] - rank[b.Delisted] })
	before := make([]card.Summary, len(known))
	for i, server := range known {
		before[i] = server.Summary
	}
	after := make([]card.Summary, len(report.Servers))
	for i, found := range report.Servers {
		after[i] = found.Summary()
	}

	var ids []string
	rec := recorder{registry: r, tx: tx}
	for i, match := range card.Pair(before, after) {
		old := &trust.Server{ID: newID("srv"), OriginID: origin.ID, Owner: origin.Owner}
		if match >= 0 {
			old, known[match] = known[match], nil
		}
		ids = append(ids, rec.record(old, report.Servers[i], after[i]).ID)
	}
	// An origin that shows no server at all is more likely broken than empty, and
	// an unread card may list any server. Those that are spared are not marked as
	// seen, so they go stale. Partial is too wide a test: one card that stays broken
	// would keep every server that its origin drops allowed until then.
	for _, unlisted := range known {
		if unlisted != nil && len(ids) > 0 && !report.Unread {
			rec.delist(unlisted)
		}
	}
	return ids, rec.finish(ctx, report.Documents)
}
