package crawler

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/heavy"
)

// Report is what a crawl found.
type Report struct {
	Servers  []Found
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
	// Unread means that a server may be listed and yet missing from Servers: a limit
	// cut the crawl short, or a card that is pointed to failed and has no last
	// content to stand in. It implies Partial.
	Unread bool
	// Departed are the ids of approved servers that have left an origin which is past a
	// limit: the documents that listed them were read, and lead to them no more.
	Departed []string
	// RetryAt is when the origin asked us to come back, if it did.
	RetryAt time.Time
	// Credential says how the job's credential fared.
	Credential CredentialOutcome
}

// Found is a server as one crawl found it.
type Found struct {
	card.Surface
	// Confirmed are the canonical endpoints that the origin may speak for.
	Confirmed []string
	// SignedIn is the canonical endpoint that was seen with the credential, if any was.
	SignedIn string
	// SeenAt is when the oldest of the server's sources last answered. They
	// include its bundles, and the documents that point to its cards.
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

// isAnswer reports whether a status says something about the URL, and not only
// that its server is down or busy.
func isAnswer(status int) bool {
	return status > 0 && status < http.StatusInternalServerError &&
		status != http.StatusRequestTimeout && status != http.StatusTooManyRequests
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
	ProblemForeignResource  = "foreign_resource"
	ProblemInvalidSignature = "invalid_signature"
	ProblemUnverifiable     = "unverifiable_signature"
)

// maxProblems keeps the report on a broken catalog readable.
const maxProblems = 100

func (c *crawl) report(servers []Found) Report {
	report := Report{Servers: servers, Documents: map[string]card.Document{}, Memory: c.nextMemory()}
	defer heavy.Turn(report.Memory.Bytes())()
	for _, server := range servers {
		c.problems = append(c.problems, server.Notices()...)
		for _, url := range server.Documents {
			report.Documents[url] = c.documents[url].Document
		}
	}
	missing := c.missingApproved(servers)
	report.Memory.Routes, report.Departed = c.routes(servers, missing), c.departed(missing)
	if len(servers) == 0 {
		c.explainAbsence()
	}
	slices.SortStableFunc(c.fetches, func(a, b Fetch) int { return strings.Compare(a.URL, b.URL) })
	report.Problems, report.Fetches = tidy(c.problems, c.onlyTried), c.fetches

	anyFailed, anyAnswer := false, slices.ContainsFunc(c.fetches, func(f Fetch) bool { return isAnswer(f.Status) })
	for _, a := range c.answers {
		anyFailed, anyAnswer = anyFailed || a.failed, anyAnswer || a.present() && !a.failed
		report.Failed = report.Failed || a.present() && a.failed
	}
	report.Unreachable = anyFailed && !anyAnswer
	report.Failed = report.Failed || report.Unreachable
	report.Partial = c.truncated || slices.ContainsFunc(c.order, c.mayHideMore)
	report.Unread = c.truncated || slices.ContainsFunc(c.order, func(doc *document) bool {
		return doc.role == roleNamed && doc.Body == nil && c.mayHideMore(doc)
	})
	report.RetryAt = report.Memory.Paused[c.Origin.Site()]
	return report
}

// mayHideMore reports whether a document that failed could have told of more
// than the report shows. A pointer that leads to nothing hides nothing.
func (c *crawl) mayHideMore(doc *document) bool {
	return doc.failed && (doc.isRoot(c.Origin) || doc.Body != nil || doc.role == roleNamed && !doc.missing)
}

func (c *crawl) explainAbsence() {
	for _, doc := range c.order {
		if doc.Body != nil && isSilent(doc.Reading) && doc.isRoot(c.Origin) {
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

// tidy orders problems, and says only once that a host is down. That names a document
// which the site has served, or else the site, and never one of the paths that we only tried.
func tidy(problems []card.Problem, onlyTried func(url string) bool) []card.Problem {
	slices.SortFunc(problems, func(a, b card.Problem) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Message, b.Message), cmp.Compare(a.URL, b.URL))
	})
	kept := []card.Problem{}
	for rest := problems; len(rest) > 0 && len(kept) < maxProblems; {
		alike := 1
		for alike < len(rest) && rest[alike].Code == rest[0].Code && rest[alike].Message == rest[0].Message {
			alike++
		}
		problem := rest[0]
		if known := slices.IndexFunc(rest[:alike], func(p card.Problem) bool { return !onlyTried(p.URL) }); known >= 0 {
			problem = rest[known]
		} else if problem.URL != rest[alike-1].URL {
			problem.URL = siteOf(problem.URL)
		}
		kept, rest = append(kept, problem), rest[alike:]
	}
	return kept
}

// onlyTried reports whether a URL is one at which nothing said that there is a document.
func (c *crawl) onlyTried(url string) bool {
	doc := c.documents[url]
	return doc != nil && doc.Body == nil && doc.role != roleNamed && doc.role != rolePasted
}
