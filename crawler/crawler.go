// Package crawler finds out what the servers of one origin can do: an origin
// goes in, and a report comes out.
//
// It keeps no state of its own. The caller hands each crawl the [Memory] of the
// one before, which is how requests become conditional, and how a document that
// cannot be fetched keeps its last known content instead of turning empty.
package crawler

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
)

// Limits on one crawl. What lies beyond them keeps its last known state.
const (
	// MaxDuration is enough for a catalog of hundreds of servers.
	MaxDuration = 90 * time.Second
	// maxRequests allows each of the most servers a card, a bundle and metadata.
	maxRequests = 6 * card.MaxServers
	// maxBytes, after decompression, is four documents of the largest size.
	maxBytes = 4 * card.MaxDocumentBytes
	// maxParallel spreads a catalog's requests over its hosts.
	maxParallel = 8
	// maxProblems keeps the report on a broken catalog readable.
	maxProblems = 100
)

// Getter fetches one document.
type Getter interface {
	Get(context.Context, fetch.Request) (fetch.Response, error)
}

// Verifier checks Sigstore bundles. Its generation changes whenever the same
// bytes could verify differently.
type Verifier interface {
	Verify(ctx context.Context, document, bundle []byte) card.Signature
	Generation(ctx context.Context) string
}

// Crawler crawls origins. It is safe for concurrent use.
type Crawler struct {
	Web Getter
	// Live carries the probes of live servers. Without it none is made.
	Live     http.RoundTripper
	Verifier Verifier
}

// New returns a crawler of the web.
func New(client *fetch.Client, verifier Verifier) Crawler {
	return Crawler{Web: client, Live: client.HTTP().Transport, Verifier: verifier}
}

// Job is one crawl to make.
type Job struct {
	Origin Origin
	// Now is the time that the crawl's findings are dated with.
	Now time.Time
	// Memory is from the last crawl of the origin; it is zero for the first.
	Memory Memory
	// Thorough asks for every path now, even one that was absent lately, is
	// fresh by its Cache-Control, or lies on a site that asked for a pause.
	Thorough bool
	// Header signs the probes in. It goes only to endpoints that the origin speaks for.
	Header http.Header
}

// Report is what a crawl found.
type Report struct {
	Servers  []Server
	Problems []card.Problem
	// Fetches are the requests that were made, ordered by URL.
	Fetches []Fetch
	// Documents holds, by URL, every document behind the servers.
	Documents map[string]card.Document
	// Memory is for the next crawl.
	Memory Memory
	// Failed means that something which was served before could not be fetched,
	// or that the origin is Unreachable: nothing answered at all.
	Failed, Unreachable bool
	// Partial means that a card of the origin or a list of a live server could not
	// be read whole, so that there may be more than the report shows.
	Partial bool
	// RetryAt is when the origin asked us to come back, if it did.
	RetryAt time.Time
}

// Server is a server as one crawl found it.
type Server struct {
	card.Server
	// Confirmed are the canonical endpoints that the origin may speak for.
	Confirmed []string
	// SeenAt is when the oldest of the server's sources last answered.
	SeenAt time.Time
}

// Fetch is one line of a crawl's history.
type Fetch struct {
	URL string `json:"url"`
	// Probe marks an MCP session, which is several requests.
	Probe bool `json:"probe,omitzero"`
	// Status is the HTTP status, or zero if there was no answer.
	Status int    `json:"status,omitzero"`
	Bytes  int    `json:"bytes,omitzero"`
	Error  string `json:"error,omitempty"`
}

func (f Fetch) answered() bool {
	return f.Status > 0 && f.Status < http.StatusInternalServerError && f.Status != http.StatusTooManyRequests
}

// Problems that only a crawl can find. A failed request has the code of its
// [fetch.Error], and a broken document that of its [card.Problem].
const (
	ProblemHTTPStatus       = "http_status"
	ProblemRateLimited      = "rate_limited"
	ProblemCrawlLimit       = "crawl_limit"
	ProblemNoServers        = "no_servers"
	ProblemProbeFailed      = "probe_failed"
	ProblemPartialList      = "partial_list"
	ProblemCardGone         = "card_gone"
	ProblemInvalidSignature = "invalid_signature"
	ProblemUnverifiable     = "unverifiable_signature"
)

// Crawl crawls one origin. Whatever goes wrong is a problem in the report.
func (c *Crawler) Crawl(ctx context.Context, job Job) Report {
	ctx, cancel := context.WithTimeout(ctx, MaxDuration)
	defer cancel()
	run := newCrawl(c, job)
	run.discover(ctx)
	return run.report(ctx)
}

// crawl is the state of one crawl.
type crawl struct {
	*Crawler
	Job

	// documents and order are only touched between rounds of requests.
	documents map[string]*document
	order     []*document
	// recalling means that documents come from memory alone.
	recalling bool
	// notAnEndpoint is why an origin with a path did not answer as an MCP server.
	notAnEndpoint error

	mu       sync.Mutex
	next     Memory
	problems []card.Problem
	fetches  []Fetch
	requests int
	bytes    int
	failed   bool
}

func newCrawl(c *Crawler, job Job) *crawl {
	return &crawl{Crawler: c, Job: job, next: newMemory(), documents: map[string]*document{}}
}

func (c *crawl) problem(code, url, format string, args ...any) {
	c.addProblem(card.Problem{Code: code, URL: url, Message: fmt.Sprintf(format, args...)})
}

func (c *crawl) addProblem(problem card.Problem) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.problems = append(c.problems, problem)
}

func (c *crawl) report(ctx context.Context) Report {
	report := Report{Servers: c.servers(ctx), Documents: map[string]card.Document{}}
	for _, server := range report.Servers {
		c.problems = append(c.problems, server.Notices()...)
		for _, url := range server.Documents {
			report.Documents[url] = c.documents[url].Document
		}
	}
	if len(report.Servers) == 0 {
		c.explainAbsence()
	}
	slices.SortFunc(c.fetches, func(a, b Fetch) int { return strings.Compare(a.URL, b.URL) })
	report.Problems, report.Fetches = tidy(c.problems), c.fetches
	report.Unreachable = len(c.problems) > 0 && !slices.ContainsFunc(c.fetches, Fetch.answered) && (len(c.fetches) > 0 || c.failed)
	report.Failed = c.failed || report.Unreachable
	report.Partial = slices.ContainsFunc(c.order, func(doc *document) bool { return doc.failed && (doc.isRoot(c.Origin) || doc.role == roleObserved) })
	report.Memory, report.RetryAt = c.next, c.next.Paused[c.Origin.Site()]
	return report
}

func (c *crawl) explainAbsence() {
	for _, doc := range c.order {
		if doc.Body != nil && doc.Resource == nil && len(doc.Pointers) == 0 && doc.isRoot(c.Origin) {
			c.problem(card.ProblemNotAServer, doc.URL, "the document is valid JSON, but describes no MCP server")
		}
	}
	if c.notAnEndpoint != nil {
		c.addProblem(probeProblem(c.Origin.URL, c.notAnEndpoint))
	}
	if len(c.problems) == 0 {
		c.problem(ProblemNoServers, c.Origin.URL, "no server card and no MCP endpoint was found")
	}
}

// tidy orders problems, and says only once that a host is down.
func tidy(problems []card.Problem) []card.Problem {
	slices.SortFunc(problems, func(a, b card.Problem) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Message, b.Message), cmp.Compare(a.URL, b.URL))
	})
	problems = slices.CompactFunc(problems, func(a, b card.Problem) bool { return a.Code == b.Code && a.Message == b.Message })
	return append([]card.Problem{}, problems[:min(len(problems), maxProblems)]...)
}

// inParallel calls do for each item, a few at a time.
func inParallel[T any](items []T, do func(T)) {
	var wg sync.WaitGroup
	slots := make(chan struct{}, maxParallel)
	for _, item := range items {
		slots <- struct{}{}
		wg.Go(func() {
			defer func() { <-slots }()
			do(item)
		})
	}
	wg.Wait()
}
