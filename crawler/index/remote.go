package index

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/verify"
)

// A remote is one index, with the means to ask it.
type remote struct {
	Setting
	web      *fetch.Client
	verifier *verify.Verifier
}

// read streams the body of a 200 to parse. The credential goes along only if the URL is
// at the index. Any status is a response.
func (r *remote) read(ctx context.Context, req fetch.Request, parse func(io.Reader) error) (fetch.Response, error) {
	if u, err := url.Parse(req.URL); err == nil && r.web.IsNamed(u) {
		req.Authorization = r.authorization()
	}
	resp, err := r.web.Read(ctx, req, parse)
	switch {
	case err != nil:
		return resp, ErrorOf(err)
	case resp.Stream:
		return resp, problemf(ProblemBadDocument, "the %s index answered with an event stream", r.Type)
	}
	return resp, nil
}

// download is for what the index has announced, so that its absence is an outage.
func (r *remote) download(ctx context.Context, what string, req fetch.Request, parse func(io.Reader) error) error {
	resp, err := r.read(ctx, req, parse)
	if err == nil && resp.Status != http.StatusOK {
		return r.failure(resp.Status, resp.RetryAfter, what)
	}
	return err
}

// A documentAnswer says how a package's document was served.
type documentAnswer struct {
	// memory has only the document's validators if it has changed, and is else the last one.
	memory  Memory
	changed bool
	// url is where it came from, after redirects.
	url string
}

// document streams a package's document to parse, unless it is as last remembered.
func (r *remote) document(ctx context.Context, pkg launch.Package, req fetch.Request, last Memory, parse func(io.Reader) error) (documentAnswer, error) {
	sum := sha256.Sum256([]byte(req.URL))
	source := hex.EncodeToString(sum[:8])
	if last.Source == source {
		req.ETag, req.LastModified = last.ETag, last.LastModified
	}
	req.MaxBytes, req.Timeout = maxDocumentBytes, documentTimeout
	resp, err := r.read(ctx, req, parse)
	switch {
	case err != nil:
		return documentAnswer{}, err
	case resp.Status == http.StatusNotModified && req.ETag+req.LastModified != "":
		return documentAnswer{memory: last}, nil
	case resp.Status == http.StatusNotFound || resp.Status == http.StatusGone:
		return documentAnswer{}, r.noSuchPackage(pkg)
	case resp.Status != http.StatusOK:
		return documentAnswer{}, r.failure(resp.Status, resp.RetryAfter, card.Quote(pkg.IndexName()))
	case resp.ETag != "":
		resp.LastModified = "" // which cannot tell two changes in one second apart
	}
	return documentAnswer{Memory{Source: source, ETag: resp.ETag, LastModified: resp.LastModified}, true, resp.URL}, nil
}

// atIndex takes only the path of an announced URL, since a mirror announces its upstream's.
// From the marker on, the path lies below root, so a mirror may itself live below a path.
func (r *remote) atIndex(announced *url.URL, root, marker string) string {
	clean := (&url.URL{Path: "/"}).JoinPath(announced.EscapedPath()).EscapedPath()
	if _, rest, ok := strings.Cut(clean, marker); ok && !r.web.IsNamed(announced) {
		return root + marker + rest
	}
	return r.url.Scheme + "://" + r.url.Host + clean
}

func (r *remote) noSuchPackage(pkg launch.Package) *Error {
	return problemf(ProblemNoSuchPackage, "the %s index has no package %s", r.Type, card.Quote(pkg.IndexName()))
}

// failure is the error for a status that says nothing about what was asked for.
func (r *remote) failure(status int, retryAfter time.Duration, what string) *Error {
	e := problemf(ProblemUnavailable, "the %s index answered with status %d for %s", r.Type, status, what)
	e.RetryAfter = retryAfter
	switch status {
	case http.StatusTooManyRequests:
		e.Problem.Code = ProblemRateLimited
	case http.StatusUnauthorized, http.StatusForbidden:
		e.Problem.Code = ProblemRefused
		e.Problem.Message += "; its credential goes in " + r.Variable()
	}
	return e
}

// provenance verifies what the index serves at address for one file of a release.
func (r *remote) provenance(ctx context.Context, release launch.Package, file card.File, req fetch.Request) (card.Signature, error) {
	var attestations []byte
	req.MaxBytes = verify.MaxBundleSize
	what := "the provenance of " + card.Quote(cmp.Or(file.Name, release.String()))
	err := r.download(ctx, what, req, func(body io.Reader) (err error) {
		attestations, err = io.ReadAll(body)
		return err
	})
	if err != nil {
		return card.Signature{}, err
	}
	// A proxy's error page says nothing about the publisher.
	if !isJSONObject(attestations) {
		return card.Signature{}, problemf(card.ProblemInvalidJSON, "%s is not a JSON object", what)
	}
	return r.verifier.VerifyProvenance(ctx, release, file, attestations), nil
}
