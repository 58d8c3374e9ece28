// Package crawler finds out what the servers of one origin can do: an origin
// goes in, and a report comes out.
//
// It keeps no state of its own. The caller hands each crawl the [Memory] of the
// one before, which is how requests become conditional, and how a document that
// cannot be fetched keeps its last known content instead of turning empty.
package crawler

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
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
	// Approved are the servers that come first if the origin is past a limit.
	Approved []Approved
	// Thorough asks for every path now, even one that was absent lately, is
	// fresh by its Cache-Control, or lies on a site that asked for a pause.
	Thorough bool
	// Header signs the probes in. It goes only to endpoints that the origin speaks for.
	Header http.Header
	// Credential has one endpoint probed a second time, signed in. It may be nil.
	Credential Credential
}

// Crawl crawls one origin. Whatever goes wrong is a problem in the report.
func (c *Crawler) Crawl(ctx context.Context, job Job) Report {
	ctx, cancel := context.WithTimeout(ctx, MaxDuration)
	defer cancel()
	run := c.begin(job)
	run.discover(ctx)
	return run.withCredential(run.report(run.servers(ctx)))
}

func (c *Crawler) begin(job Job) *crawl {
	return &crawl{
		Crawler: c, Job: job, budget: newBudget(job), first: job.priority(),
		documents: map[string]*document{}, answers: map[string]answer{}, verifications: map[string]Verification{},
	}
}

// crawl is the state of one crawl.
type crawl struct {
	*Crawler
	Job
	budget *budget
	first  *card.Priority

	// These change only between rounds of requests.
	documents map[string]*document
	order     []*document
	// truncated means that a limit left documents or servers out.
	truncated bool
	// notAnEndpoint is why an origin with a path did not answer as an MCP server.
	notAnEndpoint error
	// signedIn is the record of the probe with the credential, and credential how that fared.
	signedIn   *document
	credential CredentialOutcome

	mu            sync.Mutex
	answers       map[string]answer
	verifications map[string]Verification
	problems      []card.Problem
	fetches       []Fetch
}

func (c *crawl) problem(code, url, format string, args ...any) {
	c.addProblem(card.Problem{Code: code, URL: url, Message: fmt.Sprintf(format, args...)})
}

func (c *crawl) addProblem(problem card.Problem) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.problems = append(c.problems, problem)
}

// log adds a line to the history, and notes the pause that its site asked for.
func (c *crawl) log(line Fetch, pause time.Duration) {
	c.budget.settle(line, pause)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fetches = append(c.fetches, line)
}
