package apiclient

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
)

func originPath(id string) string { return "/v1/origins/" + url.PathEscape(id) }

// AddOrigin registers an origin, or finds the one at that URL.
func (c Client) AddOrigin(ctx context.Context, request v1.OriginRequest) (v1.Origin, error) {
	return call[v1.Origin](ctx, c, post("/v1/origins", request))
}

// Origins lists the origins or, with failing, those whose last crawl failed.
func (c Client) Origins(ctx context.Context, failing bool) iter.Seq2[v1.Origin, error] {
	return list(ctx, c, asGiven, get("/v1/origins", url.Values{"failing": {strconv.FormatBool(failing)}}),
		func(page v1.OriginList) ([]v1.Origin, string) { return page.Origins, page.NextCursor })
}

// Origin returns an origin with its latest crawls.
func (c Client) Origin(ctx context.Context, id string) (v1.OriginHistory, error) {
	return call[v1.OriginHistory](ctx, c, get(originPath(id), nil))
}

// WithdrawOrigin stops the crawling of an origin, and delists its servers.
func (c Client) WithdrawOrigin(ctx context.Context, id, note string) (v1.Origin, error) {
	return call[v1.Origin](ctx, c, remove(originPath(id), note))
}

// Crawl has an origin crawled now, and waits for the outcome.
func (c Client) Crawl(ctx context.Context, originID string) (v1.CrawlReport, error) {
	return call[v1.CrawlReport](ctx, c, Request{Method: http.MethodPost, Path: originPath(originID) + "/crawl"})
}

// Import registers a batch, for the named organisation unless the batch names its own.
// Once the registry has answered this client, a batch is tried as [Batch] says.
func (o *OrgClient) Import(ctx context.Context, batch v1.ImportRequest) (v1.ImportResult, error) {
	if _, err := o.Caller(ctx); err != nil {
		return v1.ImportResult{}, err
	}
	if batch.Org == "" {
		batch.Org = o.named
	}
	patient := o.Client
	patient.Retry = Batch
	return call[v1.ImportResult](ctx, patient, idempotent(post("/v1/imports", batch)))
}

// Submit asks how to prove control of an origin.
func (c Client) Submit(ctx context.Context, origin string) (v1.Challenge, error) {
	return call[v1.Challenge](ctx, c, post("/v1/submissions", v1.SubmissionRequest{URL: origin}))
}

// VerifySubmission has a challenge's proof checked, which lists the origin and activates
// its token. The status is 403 while the proof is not found.
func (c Client) VerifySubmission(ctx context.Context, challenge v1.Challenge) (v1.Origin, error) {
	return call[v1.Origin](ctx, c, post("/v1/submissions/verify", v1.VerificationRequest{URL: challenge.URL, Token: challenge.Token}))
}
