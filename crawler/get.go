package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
)

const (
	// absentFor is how long a path with nothing at it is left alone.
	absentFor = 24 * time.Hour
	// maxFreshness caps Cache-Control, so that no header can hide a change for long.
	maxFreshness = 6 * time.Hour

	acceptCards = "application/mcp-server-card+json, application/ai-catalog+json, application/json"
)

// request asks for one document.
type request struct {
	url      string
	maxBytes int
	// guessed means that nothing promised a document here, so its absence is
	// normal. A document that something points to fails when it is missing.
	guessed bool
	// quiet keeps failures out of the problems, unless a document was here before.
	quiet bool
	// urgent asks even if the last answer is fresh; noCache goes past caches too.
	urgent, noCache bool
	// fromMemory makes no request, and gives the last good answer.
	fromMemory bool
	// check says why a body is of no use, or errAbsent if it is a site's way of
	// saying 404.
	check func(location string, body []byte) error
}

var errAbsent = errors.New("no document is at this URL")

// get returns the current answer from a URL or, failing that, the last good one.
func (c *crawl) get(ctx context.Context, r request) answer {
	last := c.recall(r.url)
	if c.recalling || r.fromMemory {
		last.failed, last.FreshUntil = true, time.Time{}
		return c.remember(r.url, last)
	}
	if !c.Thorough && !r.urgent && c.Now.Before(last.FreshUntil) && (r.guessed || last.present()) {
		last.SeenAt = c.Now
		return c.remember(r.url, last)
	}

	current, err := c.ask(ctx, r, last)
	switch {
	case err == nil:
		return c.remember(r.url, current)
	case r.guessed && isAbsence(err, last):
		return c.remember(r.url, answer{Entry: Entry{SeenAt: c.Now, FreshUntil: c.Now.Add(absentFor)}})
	case !r.quiet || last.present():
		c.addProblem(problemOf(r.url, err))
	}
	last.failed, last.FreshUntil = true, time.Time{}
	return c.remember(r.url, last)
}

func (c *crawl) ask(ctx context.Context, r request, last answer) (answer, error) {
	if err := c.admit(r.url); err != nil {
		return answer{}, err
	}
	req := fetch.Request{URL: r.url, Accept: acceptCards, MaxBytes: int64(r.maxBytes), NoCache: r.noCache}
	if !r.noCache {
		req.ETag = last.ETag
		// A date has one-second steps, so it can miss an edit that a tag would catch.
		if !c.Thorough {
			req.LastModified = last.LastModified
		}
	}
	resp, err := c.Web.Get(ctx, req)
	c.record(r.url, resp, err)
	if err != nil {
		return answer{}, fetch.ErrorOf(err)
	}

	current := answer{Entry: Entry{
		Location: resp.URL, ETag: resp.ETag, LastModified: resp.LastModified,
		SeenAt: c.Now, FreshUntil: c.Now.Add(min(resp.MaxAge, maxFreshness)),
	}}
	switch {
	case resp.Status == http.StatusNotModified && last.present() && !r.noCache:
		if resp.URL != last.Location {
			r.noCache = true // the redirect changed, so the 304 is about another document
			return c.ask(ctx, r, last)
		}
		current.Hash, current.body = last.Hash, last.body
		current.LastModified = cmp.Or(current.LastModified, last.LastModified)
	case resp.Stream:
		return answer{}, errAbsent
	case resp.Status == http.StatusOK:
		current.Hash, current.body = hashOf(resp.Body), resp.Body
		if err := r.check(resp.URL, resp.Body); err != nil {
			return answer{}, err
		}
	default:
		return answer{}, statusError(resp.Status)
	}
	return current, c.spend(len(current.body))
}

type statusError int

func (status statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(status), http.StatusText(int(status)))
}

// isAbsence tells "nothing is here" from "we could not find out". Many hosts
// answer 403 or 400 for a missing file, but where a document stood before, only
// a 404 or 410 says that it is gone.
func isAbsence(err error, last answer) bool {
	if problem, ok := errors.AsType[*card.Problem](err); ok {
		return problem.Code == card.ProblemHTML
	}
	status, ok := errors.AsType[statusError](err)
	switch {
	case !ok:
		return errors.Is(err, errAbsent)
	case status == http.StatusNotFound || status == http.StatusGone:
		return true
	}
	return !last.present() && status < http.StatusInternalServerError &&
		status != http.StatusRequestTimeout && status != http.StatusTooManyRequests
}

func problemOf(url string, err error) card.Problem {
	problem := card.Problem{Code: ProblemHTTPStatus, Message: err.Error(), URL: url}
	if known, ok := errors.AsType[*card.Problem](err); ok {
		problem.Code = known.Code
	} else if failure, ok := errors.AsType[*fetch.Error](err); ok {
		problem.Code = string(failure.Code)
	} else if errors.Is(err, statusError(http.StatusTooManyRequests)) {
		problem.Code = ProblemRateLimited
	}
	return problem
}

func siteOf(url string) string {
	address, _ := card.ParseAddress(url) // the request for a bad URL fails by itself
	return address.Site()
}

// admit counts a request against the crawl's limits and a site's Retry-After.
func (c *crawl) admit(url string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	site := siteOf(url)
	if until := c.Memory.Paused[site]; !c.Thorough && until.After(c.Now) && until.After(c.next.Paused[site]) {
		c.next.Paused[site] = until
	}
	if until, paused := c.next.Paused[site]; paused {
		return &card.Problem{Code: ProblemRateLimited, Message: fmt.Sprintf("%s asked us to wait until %s", site, until.UTC().Format(time.RFC3339))}
	}
	if c.requests++; c.requests > maxRequests {
		return &card.Problem{Code: ProblemCrawlLimit, Message: fmt.Sprintf("the origin needs more than %d requests", maxRequests)}
	}
	if c.bytes > maxBytes {
		return errTooManyBytes
	}
	return nil
}

var errTooManyBytes = &card.Problem{Code: ProblemCrawlLimit, Message: fmt.Sprintf("the origin's documents are larger than %d MiB in all", maxBytes>>20)}

// spend counts bytes that the crawl is about to keep.
func (c *crawl) spend(bytes int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes += bytes; c.bytes > maxBytes {
		return errTooManyBytes
	}
	return nil
}

func (c *crawl) record(url string, resp fetch.Response, err error) {
	line := Fetch{URL: url, Status: resp.Status, Bytes: len(resp.Body)}
	if err != nil {
		line.Error = fetch.ErrorOf(err).Message
	}
	c.log(line, resp.RetryAfter)
}

// log adds a line to the history, and notes the pause that its site asked for.
func (c *crawl) log(line Fetch, pause time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fetches = append(c.fetches, line)
	if pause > 0 {
		c.next.Paused[siteOf(line.URL)] = c.Now.Add(pause)
	}
}
