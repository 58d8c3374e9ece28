package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
)

const (
	// maxFreshness caps Cache-Control. A document that is not asked for grows older,
	// so no header may hide a change for long, or make a server stale.
	maxFreshness = time.Hour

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
	// anySuccess takes the document with any status at which hosts would.
	anySuccess bool
	// check says why a body is of no use, or errAbsent if it is a site's way of
	// saying 404.
	check func(location string, body []byte) error
}

var errAbsent = errors.New("no document is at this URL")

// get returns the current answer from a URL or, failing that, the last good one.
func (c *crawl) get(ctx context.Context, r request) answer {
	last := c.recall(r.url)
	if c.isFresh(last) && !r.urgent && (r.guessed || last.present()) {
		return c.remember(r.url, last)
	}
	current, err := c.ask(ctx, r, last)
	switch {
	case err == nil:
		return c.remember(r.url, current)
	case r.guessed && isAbsence(err, last):
		return c.remember(r.url, c.absence(last))
	case !r.quiet || last.present():
		c.addProblem(problemOf(r.url, err))
	}
	last.missing = isAbsence(err, last)
	return c.remember(r.url, c.afterFailure(last, err))
}

// ask returns the document that is at a URL now. It remembers nothing.
func (c *crawl) ask(ctx context.Context, r request, last answer) (answer, error) {
	req := fetch.Request{URL: r.url, Accept: acceptCards, MaxBytes: int64(r.maxBytes), NoCache: r.noCache, AnySuccess: r.anySuccess}
	if !r.noCache {
		req.ETag = last.ETag
		// A date has one-second steps, so it can miss an edit that a tag would catch.
		if !c.Thorough {
			req.LastModified = last.LastModified
		}
	}
	resp, err := c.fetch(ctx, req)
	if err != nil {
		return answer{}, err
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
	return current, c.budget.keep(r.url, current.body)
}

// fetch makes one request, within the budget and on the record.
func (c *crawl) fetch(ctx context.Context, req fetch.Request) (fetch.Response, error) {
	return c.send(ctx, req, true)
}

// send is fetch for a request whose answer may or may not pause its whole site.
func (c *crawl) send(ctx context.Context, req fetch.Request, mayPause bool) (fetch.Response, error) {
	if err := c.budget.admit(ctx, req.URL); err != nil {
		return fetch.Response{}, err
	}
	resp, err := c.Web.Get(ctx, req)
	if err != nil {
		failure := fetch.ErrorOf(err)
		c.log(Fetch{URL: req.URL, Error: failure.Message}, 0)
		return fetch.Response{}, failure
	}
	if !mayPause {
		resp.RetryAfter = 0
	}
	c.log(Fetch{URL: req.URL, Status: resp.Status, Bytes: len(resp.Body)}, resp.RetryAfter)
	return resp, nil
}

// checkNotCatchAll returns errAbsent if the site has the like of an answer for a
// neighbouring URL that cannot exist. An HTML page there is no such answer: it
// leaves a damaged file what it is.
func (c *crawl) checkNotCatchAll(ctx context.Context, url string) error {
	path, _, _ := strings.Cut(url, "?")
	resp, err := c.fetch(ctx, fetch.Request{URL: path + ".no-such-file.json", Accept: acceptCards})
	if err == nil && resp.Status == http.StatusOK && !card.IsHTML(resp.Body) {
		return errAbsent
	}
	return err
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
	return !last.present() && isAnswer(int(status))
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
