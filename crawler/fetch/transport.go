package fetch

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

// A transport applies a Client's rules to a single request. An [http.Client]
// calls it anew for each redirect.
type transport struct {
	client   *Client
	timeout  time.Duration // from holding the slot to the body's end; 0 for none
	maxBytes int64         // of the decompressed body; 0 for no limit
}

// RoundTrip implements [http.RoundTripper]. Its errors, and those from reading
// the body, are of type *Error.
func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	dest, header, err := t.vet(req)
	if err != nil {
		return nil, abandon(req, err)
	}
	ctx, finish, err := t.begin(req, dest)
	if err != nil {
		return nil, abandon(req, err)
	}

	out := req.WithContext(ctx)
	out.Header = header
	resp, err := t.client.route(dest).pool.RoundTrip(out)
	if err != nil {
		defer finish()
		return nil, failure(ctx, dest, err)
	}
	resp.Request = req // ours has a context that ends with the body
	if t.maxBytes > 0 {
		resp.Body = http.MaxBytesReader(nil, resp.Body, t.maxBytes)
	}
	resp.Body = &body{ReadCloser: resp.Body, ctx: ctx, from: dest, finish: finish}
	if err := checkResponse(resp, dest); err != nil {
		_ = resp.Body.Close()
		return nil, err
	}
	return resp, nil
}

// vet returns where req goes and the headers to send there, or why it may not go.
func (t *transport) vet(req *http.Request) (target, http.Header, error) {
	dest, err := parseTarget(req.URL)
	if err != nil {
		return target{}, nil, err
	}
	if err := dest.check(t.client.route(dest).networks); err != nil {
		return target{}, nil, err
	}
	header, err := hopHeader(req, dest)
	if err != nil {
		return target{}, nil, err
	}
	header.Set("User-Agent", t.client.userAgent)
	return dest, header, nil
}

// begin waits for the request's turn and then starts its clock. The turn lasts
// until finish is called or the returned context ends, whichever is first.
func (t *transport) begin(req *http.Request, dest target) (ctx context.Context, finish func(), err error) {
	ctx = req.Context()
	release, err := t.client.route(dest).acquire(req, dest.hostPort())
	if err != nil {
		if isTimeout(err) {
			return nil, nil, &Error{CodeTimeout, "time ran out while waiting behind other requests to " + dest.host, err}
		}
		return nil, nil, classify(dest.host, err)
	}
	release = sync.OnceFunc(release)

	cancel := func() {}
	if t.timeout > 0 {
		ctx, cancel = context.WithTimeout(ctx, t.timeout)
	}
	stop := context.AfterFunc(ctx, release)
	return ctx, func() {
		stop()
		cancel()
		release()
	}, nil
}

// acquire takes the slots that req needs. A stream waits for its stream slot
// first, so that it blocks no other request meanwhile.
func (c *Client) acquire(req *http.Request, host string) (release func(), err error) {
	if req.Method != http.MethodGet || !strings.Contains(req.Header.Get("Accept"), "text/event-stream") {
		return c.requests.acquire(req.Context(), host)
	}
	releaseStream, err := c.streams.acquire(req.Context(), host)
	if err != nil {
		return nil, err
	}
	releaseRequest, err := c.requests.acquire(req.Context(), host)
	if err != nil {
		releaseStream()
		return nil, err
	}
	return func() {
		releaseRequest()
		releaseStream()
	}, nil
}

// abandon returns err, after closing the body as a RoundTripper must.
func abandon(req *http.Request, err error) error {
	if req.Body != nil {
		_ = req.Body.Close()
	}
	return err
}

func checkResponse(resp *http.Response, from target) error {
	// After a 101, even one that nobody asked for, net/http hands over the bare
	// connection as the body, and no context can interrupt a read of it.
	if resp.StatusCode == http.StatusSwitchingProtocols {
		return &Error{Code: CodeFetchFailed, Message: from.host + " switched to a protocol other than HTTP"}
	}
	return checkLocation(resp, from)
}

// failure names what ended an exchange. If ctx has ended then that is the
// reason, in whatever form the error arrived.
func failure(ctx context.Context, peer target, err error) *Error {
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	return classify(peer.host, err)
}

// A body ends its request's turn once it is exhausted or closed.
type body struct {
	io.ReadCloser
	ctx    context.Context
	from   target
	finish func()
	err    error // what ended the reading
}

func (b *body) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.ReadCloser.Read(p)
	if err == nil {
		return n, nil
	}
	// A server may answer our hanging up by ending its body properly, so an
	// end that comes after the deadline is not a whole answer.
	if errors.Is(err, io.EOF) && b.ctx.Err() == nil {
		b.err = io.EOF
	} else {
		b.err = failure(b.ctx, b.from, err)
	}
	_ = b.Close()
	return n, b.err
}

func (b *body) Close() error {
	defer b.finish()
	return b.ReadCloser.Close()
}
