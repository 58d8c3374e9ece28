package fetch

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	// defaultMaxBytes is twice the largest server card known, of 1.9 MB.
	defaultMaxBytes = 4 << 20

	// An unwanted body is read so that its connection can be reused. Past
	// maxDrainBytes or drainTimeout a new connection is the cheaper of the two.
	maxDrainBytes = 64 << 10
	drainTimeout  = 250 * time.Millisecond
)

// A Request asks for one document.
type Request struct {
	URL string

	// Accept is the Accept header. The default is application/json.
	Accept string

	// MaxBytes bounds the body after decompression. The default is 4 MiB.
	MaxBytes int64

	// Prefix returns the first MaxBytes of a longer body, in place of an error.
	Prefix bool

	// AnySuccess gives the status 200 to every 2xx answer that has a body.
	AnySuccess bool

	// ETag and LastModified, from an earlier Response, make the request
	// conditional. They follow redirects, so a 304 speaks of the earlier
	// document only if Response.URL is the same as it was then.
	ETag, LastModified string

	// NoCache asks caches on the way to check with the origin.
	NoCache bool

	// Authorization is sent to the origin of URL, and follows no redirect away from it.
	Authorization string

	// Timeout replaces [Config.Timeout], for a document that is large.
	Timeout time.Duration
}

// A Response is a server's answer, of any status.
type Response struct {
	Status int

	// URL is where the answer came from, after redirects.
	URL string

	Header http.Header

	// Body is the whole document if Status is 200, and otherwise nil.
	Body []byte

	// Stream means that the answer is an event stream, which may never end and
	// is not read. MCP servers that take every path answer so.
	Stream bool

	// ETag and LastModified are the validators for the next Request: short
	// printable ASCII, or empty. A 304 that omits them keeps the request's.
	ETag, LastModified string

	// MaxAge is how much longer the answer is fresh: Cache-Control's max-age
	// less Age, and 0 without one or with no-cache or no-store. The server
	// chooses it, so cap it before scheduling by it.
	MaxAge time.Duration

	// RetryAfter is the pause that a 429 or 503 asked for; see [RetryAfter].
	RetryAfter time.Duration
}

// Get fetches a document. Any HTTP status is a Response; any error is an *Error.
func (c *Client) Get(ctx context.Context, r Request) (Response, error) {
	var body []byte
	answer, err := c.Read(ctx, r, func(stream io.Reader) (err error) {
		body, err = io.ReadAll(stream)
		return err
	})
	answer.Body = body
	if err != nil {
		return Response{}, err
	}
	return answer, nil
}

// Read is like [Client.Get], but hands the body of a 200 to read in place of
// keeping it, and returns read's error as it is. The body's own errors are of
// type *Error. read holds one of the host's slots, so it must make no request.
func (c *Client) Read(ctx context.Context, r Request, read func(body io.Reader) error) (Response, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.URL, nil)
	if err != nil {
		return Response{}, &Error{CodeBadURL, "the URL is malformed", err}
	}
	req.Header = r.header()
	client := http.Client{Transport: &transport{client: c, timeout: cmp.Or(r.Timeout, c.timeout)}}
	resp, err := client.Do(req)
	if err != nil {
		return Response{}, ErrorOf(err)
	}
	defer resp.Body.Close()

	if r.AnySuccess && resp.StatusCode/100 == 2 && resp.ContentLength != 0 {
		resp.StatusCode = http.StatusOK
	}
	answer := r.response(resp)
	if resp.StatusCode != http.StatusOK {
		timer := time.AfterFunc(drainTimeout, cancel)
		defer timer.Stop()
		_, _ = io.CopyN(io.Discard, resp.Body, maxDrainBytes) // failing costs only the connection
		return answer, nil
	}
	answer.Stream = strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream")
	if answer.Stream {
		return answer, nil
	}
	body, err := r.boundedBody(resp)
	if err != nil {
		return Response{}, err
	}
	return answer, read(body)
}

func (r Request) header() http.Header {
	h := http.Header{"Accept": {cmp.Or(r.Accept, "application/json")}}
	if etag := validator(r.ETag); etag != "" {
		h.Set("If-None-Match", etag)
	}
	if modified := validator(r.LastModified); modified != "" {
		h.Set("If-Modified-Since", modified)
	}
	if r.NoCache {
		h.Set("Cache-Control", "no-cache")
	}
	if r.Authorization != "" {
		h.Set("Authorization", r.Authorization)
	}
	return h
}

// response returns all of the answer to r but its body.
func (r Request) response(resp *http.Response) Response {
	answer := Response{
		Status:       resp.StatusCode,
		URL:          resp.Request.URL.String(),
		Header:       resp.Header,
		ETag:         validator(resp.Header.Get("ETag")),
		LastModified: validator(resp.Header.Get("Last-Modified")),
		MaxAge:       freshness(resp.Header),
		RetryAfter:   RetryAfter(resp),
	}
	if resp.StatusCode == http.StatusNotModified {
		answer.ETag = cmp.Or(answer.ETag, validator(r.ETag))
		answer.LastModified = cmp.Or(answer.LastModified, validator(r.LastModified))
	}
	return answer
}

func (r Request) boundedBody(resp *http.Response) (io.Reader, error) {
	host, limit := resp.Request.URL.Hostname(), cmp.Or(r.MaxBytes, defaultMaxBytes)
	switch {
	case r.Prefix:
		return io.LimitReader(resp.Body, limit), nil
	case resp.ContentLength > limit:
		return nil, tooLarge(host, limit)
	}
	return classified{http.MaxBytesReader(nil, resp.Body, limit), host}, nil
}

// classified is a body whose failures are of type *Error.
type classified struct {
	io.Reader
	host string
}

func (c classified) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // an *Error may wrap an early io.EOF
		err = classify(c.host, err)
	}
	return n, err
}
