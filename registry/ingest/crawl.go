package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/heavy"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/browse"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// errOvertaken means that another crawl was stored while this one ran.
var errOvertaken = failure.New(failure.Conflict, "another crawl of this origin overtook this one; try again")

var errWithdrawn = failure.New(failure.Conflict, "the origin has been withdrawn; adding it again takes it up")

// crawlAttempts is how often a requested crawl is made again when overtaken.
const crawlAttempts = 5

// Crawl crawls every path of an origin now. The report has the servers that the
// origin lists, in their last known state where something went wrong.
func (o *Origins) Crawl(ctx context.Context, actor access.Actor, originID string) (v1.CrawlReport, error) {
	if _, err := o.gate.Origin(ctx, actor, originID); err != nil {
		return v1.CrawlReport{}, err
	}
	if err := o.gate.ThrottlePublisher(actor); err != nil {
		return v1.CrawlReport{}, err
	}
	// The crawl may take the place of a scheduled one, so it outlives a caller who hangs up.
	var result crawlResult
	err := o.locks.hold(o.background, originID, true, func(ctx context.Context) error {
		for attempt := 1; ; attempt++ {
			visit, err := o.store.BeginVisit(ctx, originID)
			if err == nil {
				result, err = o.crawl(ctx, visit, true)
			}
			if !errors.Is(err, errOvertaken) || attempt == crawlAttempts {
				return err
			}
		}
	})
	if err == nil {
		err = o.view.CatchUp(ctx)
	}
	if err != nil {
		return v1.CrawlReport{}, err
	}
	report, now := v1.CrawlReport{Servers: []v1.Server{}, Problems: result.problems, Failed: result.failed, CredentialFailed: result.credentialFailed}, o.view.Now()
	err = o.view.Read(now, func(s *view.State) error {
		for _, id := range result.serverIDs {
			if server := s.Catalog.Server(id); server != nil {
				report.Servers = append(report.Servers, browse.Describe(s, server, actor.Home(server), now))
			}
		}
		return nil
	})
	return report, err
}

type crawlResult struct {
	serverIDs                []string
	problems                 []card.Problem
	failed, credentialFailed bool
}

// crawl makes one crawl and stores it in one transaction.
func (o *Origins) crawl(ctx context.Context, visit store.Visit, thorough bool) (result crawlResult, err error) {
	if !visit.WithdrawnAt.IsZero() {
		return result, errWithdrawn
	}
	job := crawler.Job{Now: o.view.Now(), Thorough: thorough}
	if job.Origin, err = crawler.ParseOrigin(visit.URL); err != nil {
		return result, err
	}
	if visit.Memory != nil {
		if err := json.Unmarshal(visit.Memory, &job.Memory); err != nil {
			return result, fmt.Errorf("read the notes on %s: %w", visit.ID, err)
		}
	}
	job.Memory.Bodies = visit.Bodies
	approved, err := o.store.ApprovedServers(ctx, visit.ID)
	if err != nil {
		return result, err
	}
	job.Approved = paging.Map(approved, func(s store.ApprovedServer) crawler.Approved { return crawler.Approved(s) })
	if job.Credential, err = o.credentialFor(ctx, visit); err != nil {
		return result, err
	}

	began := time.Now()
	report := o.config.Crawler.Crawl(ctx, job)
	took := time.Since(began)
	if err := ctx.Err(); err != nil {
		return result, err // we stopped, so the failures are not the origin's
	}
	memory, err := jsonout.Marshal(report.Memory)
	if err != nil {
		return result, err
	}
	entry, err := jsonout.Marshal(v1.CrawlRecord{
		StartedAt: visit.StartedAt, DurationMS: took.Milliseconds(), Failed: report.Failed,
		Servers: len(report.Servers), Fetches: paging.Map(report.Fetches, fetchOf), Problems: report.Problems,
	})
	if err != nil {
		return result, err
	}

	result.problems, result.failed, result.credentialFailed = report.Problems, report.Failed, report.Credential.Problem != ""
	defer heavy.Turn(report.Memory.Bytes())()
	err = o.store.Write(ctx, func(tx *store.Tx) error {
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
		if err := o.storeCredentialOutcome(ctx, tx, visit, report.Credential); err != nil {
			return err
		}
		if result.serverIDs, err = o.storeServers(ctx, tx, origin, report); err != nil {
			return err
		}
		next := store.Visit{Origin: o.reschedule(origin, report, took), StartedAt: visit.StartedAt, Memory: memory, Bodies: report.Memory.Bodies}
		tx.EndVisit(next, visit.Bodies, entry)
		return nil
	})
	if err == nil {
		o.metrics.crawled(report, took)
	}
	return result, err
}

// storeServers brings an origin's servers in line with a report, and returns
// the ids of those in it.
func (o *Origins) storeServers(ctx context.Context, tx *store.Tx, origin store.Origin, report crawler.Report) ([]string, error) {
	known, err := tx.LockOriginServers(ctx, origin.ID)
	if err != nil {
		return nil, err
	}
	// A server that is still listed has the first claim to a name or address.
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(known, func(a, b *trust.Server) int { return rank[a.Delisted] - rank[b.Delisted] })
	after := make([]card.Summary, len(report.Servers))
	for i, found := range report.Servers {
		after[i] = found.Summary()
	}

	servers, err := identify(ctx, tx, origin, known, after)
	if err != nil {
		return nil, err
	}

	var listed []string
	rec := o.recorder(tx)
	for i, old := range servers {
		listed = append(listed, rec.record(old, report.Servers[i], after[i], trust.ListingStatus{}).ID)
	}
	// An origin that shows no server at all is more likely broken than empty, and
	// an unread card may list any server. Those that are spared are not marked as
	// seen, so they go stale. Partial is too wide a test: one card that stays broken
	// would keep every server that its origin drops allowed until then.
	for _, unlisted := range known {
		if !slices.Contains(servers, unlisted) && (len(listed) > 0 && !report.Unread || slices.Contains(report.Departed, unlisted.ID)) {
			rec.delist(unlisted)
		}
	}
	return listed, rec.finish(ctx, report.Documents)
}

func fetchOf(f crawler.Fetch) v1.Fetch { return v1.Fetch(f) }
