package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/carded-mcp/carded/card"
)

// Limits on one crawl; those on requests and bytes hold for each [share]. A URL that
// they leave unasked keeps its last known state.
const (
	// MaxDuration is enough for a catalog of hundreds of servers.
	MaxDuration = 90 * time.Second
	// maxRequests allows each of the most servers a card, a bundle and metadata.
	maxRequests = 6 * card.MaxServers
	// maxBytes, after decompression, is four documents of the largest size. It
	// bounds both what a crawl downloads and what it leaves in memory.
	maxBytes = 4 * card.MaxDocumentBytes
	// maxParallel spreads a catalog's requests over its hosts.
	maxParallel = 8
)

var (
	errOutOfTime       = &card.Problem{Code: ProblemCrawlLimit, Message: "the crawl's time ran out"}
	errTooManyRequests = &card.Problem{Code: ProblemCrawlLimit, Message: fmt.Sprintf("the origin needs more than %d requests", maxRequests)}
	errTooManyBytes    = &card.Problem{Code: ProblemCrawlLimit, Message: fmt.Sprintf("the origin's documents are larger than %d MiB in all", maxBytes>>20)}
)

// isUnasked reports whether an error comes from the budget and not from a site.
func isUnasked(err error) bool {
	problem, ok := errors.AsType[*card.Problem](err)
	return ok && (problem.Code == ProblemCrawlLimit || problem.Code == ProblemRateLimited)
}

// budget is what one crawl may still ask for. The approved servers and the rest have
// a share each, so that the rest cannot use up what the approved need. It is safe for
// concurrent use.
type budget struct {
	now time.Time

	mu     sync.Mutex
	paused map[string]time.Time // by site, from Retry-After
	// spending is the share that requests are charged to. It changes only between rounds.
	spending       *share
	approved, rest share
	// sizes has the size of each URL's body, and kept their sum. They start from
	// the last crawl's, which a failure keeps, so memory cannot grow crawl by crawl.
	sizes map[string]int
	kept  int
}

// share is a part of a crawl's budget.
type share struct {
	requests, downloaded int
	// maxKept is how far its documents may raise what is kept of the whole origin.
	maxKept  int
	timeLeft time.Duration
}

func newBudget(job Job) *budget {
	b := &budget{
		now: job.Now, paused: map[string]time.Time{}, sizes: map[string]int{},
		approved: share{maxKept: 2 * maxBytes, timeLeft: MaxDuration},
		rest:     share{maxKept: maxBytes, timeLeft: MaxDuration},
	}
	b.spending = &b.rest
	if len(job.Approved) > 0 {
		b.rest.timeLeft /= 2
	}
	for site, until := range job.Memory.Paused {
		if !job.Thorough && until.After(job.Now) {
			b.paused[site] = until
		}
	}
	for url, entry := range job.Memory.Entries {
		b.sizes[url] = len(job.Memory.Bodies[entry.Hash])
		b.kept += b.sizes[url]
	}
	return b
}

// admit counts a request, or says why it may not be made.
func (b *budget) admit(ctx context.Context, url string) error {
	site := siteOf(url)
	b.mu.Lock()
	defer b.mu.Unlock()
	switch until, paused := b.paused[site]; {
	case paused:
		return &card.Problem{Code: ProblemRateLimited, Message: fmt.Sprintf("%s asked us to wait until %s", site, until.UTC().Format(time.RFC3339))}
	case ctx.Err() != nil:
		return errOutOfTime
	case b.spending.requests >= maxRequests:
		return errTooManyRequests
	case b.spending.downloaded > maxBytes:
		return errTooManyBytes
	}
	b.spending.requests++
	return nil
}

// settle counts what a request brought, and the pause that its site asked for.
func (b *budget) settle(line Fetch, pause time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spending.downloaded += line.Bytes
	if pause > 0 {
		b.paused[siteOf(line.URL)] = b.now.Add(pause)
	}
}

// keep makes room for a URL's new body in place of its last, if there is room.
func (b *budget) keep(url string, body []byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	growth := len(body) - b.sizes[url]
	if growth > 0 && b.kept+growth > b.spending.maxKept {
		return errTooManyBytes
	}
	b.sizes[url], b.kept = len(body), b.kept+growth
	return nil
}

// round calls do for each document: for those of approved servers, and then for the rest.
func (c *crawl) round(ctx context.Context, docs []*document, do func(context.Context, *document)) {
	var first, rest []*document
	for _, doc := range docs {
		if c.comesFirst(doc) {
			first = append(first, doc)
		} else {
			rest = append(rest, doc)
		}
	}
	c.spend(ctx, &c.budget.approved, first, do)
	c.spend(ctx, &c.budget.rest, rest, do)
}

// spend calls do for each document, a few at a time. Hosts that hang cannot starve
// the others: the calls have half of the remaining time, and URLs that failed last
// time go last. Among equals, the one that has waited longest is first.
func (c *crawl) spend(ctx context.Context, from *share, docs []*document, do func(context.Context, *document)) {
	began := time.Now()
	deadline, _ := ctx.Deadline() // every crawl has one
	ctx, cancel := context.WithTimeout(ctx, min(time.Until(deadline), from.timeLeft)/2)
	defer cancel()
	queue := slices.SortedStableFunc(slices.Values(docs), func(a, b *document) int {
		lastA, lastB := c.Memory.Entries[a.URL], c.Memory.Entries[b.URL]
		return cmp.Or(lastA.FailedAt.Compare(lastB.FailedAt), lastA.SeenAt.Compare(lastB.SeenAt))
	})

	c.budget.spending = from
	var wg sync.WaitGroup
	slots := make(chan struct{}, maxParallel)
	for _, doc := range queue {
		slots <- struct{}{}
		wg.Go(func() {
			defer func() { <-slots }()
			do(ctx, doc)
		})
	}
	wg.Wait()
	from.timeLeft -= time.Since(began)
}

// truncate records that a limit leaves something out of the report.
func (c *crawl) truncate(url, format string, args ...any) {
	c.truncated = true
	c.problem(ProblemCrawlLimit, url, format, args...)
}
