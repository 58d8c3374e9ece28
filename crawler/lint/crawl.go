package lint

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/crawler/fetch"
)

// Crawl crawls an origin afresh, whatever the job remembers, and keeps the
// response headers that a report leaves out.
func Crawl(ctx context.Context, c crawler.Crawler, job crawler.Job) Subject {
	web := &recorder{Getter: c.Web, headers: map[string]http.Header{}}
	c.Web, job.Memory, job.Thorough = web, crawler.Memory{}, true
	return Subject{Report: c.Crawl(ctx, job), Site: job.Origin.Address, Headers: web.headers}
}

// Unchecked reports whether the site could not be asked at all. One that lacks
// sound HTTPS could: that is a finding.
func (s Subject) Unchecked() bool {
	return s.Report.Unreachable && !slices.ContainsFunc(s.Report.Problems, func(p card.Problem) bool {
		return p.Code == codeInsecureURL || p.Code == string(fetch.CodeTLSFailed)
	})
}

// recorder notes the headers of each document that passes through it.
type recorder struct {
	crawler.Getter
	mu      sync.Mutex
	headers map[string]http.Header
}

func (r *recorder) Get(ctx context.Context, request fetch.Request) (fetch.Response, error) {
	resp, err := r.Getter.Get(ctx, request)
	if err == nil && resp.Status == http.StatusOK {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.headers[request.URL] = resp.Header
	}
	return resp, err
}
