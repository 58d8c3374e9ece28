// Package apiclient is the typed client of a registry's API, and the one place in
// which its routes are spelled for callers.
//
// A [Client] has the operations that belong to no organisation. [Client.In] adds
// those of one. Lists are iterators, which fetch a page as they come to it.
package apiclient

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Client reaches one registry with one token. It holds no state, so copies are independent.
type Client struct {
	URL, Token string
	// HTTP is by default [http.DefaultClient].
	HTTP *http.Client
	// Retry says how long a request that is safe to repeat is tried. By default it is sent once.
	Retry Retry
}

// Request is one call.
type Request struct {
	Method, Path string
	// Query is sent without its empty values.
	Query  url.Values
	Header http.Header
	// Body is sent as it is if it is a []byte, and otherwise as JSON.
	Body any
	// Idempotent says that the registry acts once however often it gets the request.
	// Every GET is. Any other is repeated only after a 429, which comes before the act.
	Idempotent bool
}

const (
	// callTimeout bounds one attempt, and leaves room for a requested crawl.
	callTimeout = 4 * time.Minute
	// MaxResponseBytes is far above the largest list.
	MaxResponseBytes = 1 << 30
)

// Call makes a request, and reads its JSON answer into out.
func (c Client) Call(ctx context.Context, r Request, out any) error {
	answer, err := call[jsontext.Value](ctx, c, r)
	if err != nil {
		return err
	}
	return unreadable(json.Unmarshal(answer, out))
}

// call is [Client.Call] for an answer of a known type.
func call[Out any](ctx context.Context, c Client, r Request) (out Out, err error) {
	err = c.read(ctx, r, func(_ int, body io.Reader) error {
		out = *new(Out) // an attempt that broke off may have filled a part
		return json.UnmarshalRead(body, &out)
	})
	return out, err
}

// Do makes a request. A status of 400 or more is an [*Error]; for any other the
// caller closes the body. No error repeats the query, which may hold a credential.
func (c Client) Do(ctx context.Context, r Request) (resp *http.Response, err error) {
	err = c.repeat(ctx, r, func() (err error) {
		resp, err = c.send(ctx, r) //nolint:bodyclose // the caller does
		return err
	})
	return resp, err
}

// read is like [Client.Do], but an answer that take cannot read fails the attempt.
func (c Client) read(ctx context.Context, r Request, take func(status int, body io.Reader) error) error {
	return c.repeat(ctx, r, func() error {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		resp, err := c.send(ctx, r)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		return unreadable(take(resp.StatusCode, io.LimitReader(resp.Body, MaxResponseBytes)))
	})
}

func unreadable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the answer cannot be read: %w", err)
}

// repeat makes attempts at a request for as long as another cannot act twice.
func (c Client) repeat(ctx context.Context, r Request, attempt func() error) error {
	return c.Retry.Do(ctx, func() error {
		err := attempt()
		if r.Idempotent || r.Method == http.MethodGet || HasStatus(err, http.StatusTooManyRequests) {
			return err
		}
		return Permanent(err)
	})
}

// send makes one attempt.
func (c Client) send(ctx context.Context, r Request) (*http.Response, error) {
	req, err := c.build(ctx, r)
	if err != nil {
		return nil, Permanent(err)
	}
	resp, err := cmp.Or(c.HTTP, http.DefaultClient).Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("cannot reach the registry at %s: %w", req.URL.Host, failure.Err)
	} else if err != nil || resp.StatusCode < http.StatusBadRequest {
		return resp, err
	}
	defer resp.Body.Close()
	return nil, readRefusal(resp)
}

// Why a request is not sent at all.
var (
	ErrBadURL  = errors.New("the registry's URL must start with https:// or http://")
	ErrBadBody = errors.New("the request cannot be written as JSON")
)

func (c Client) build(ctx context.Context, r Request) (*http.Request, error) {
	body, raw := r.Body.([]byte)
	if !raw && r.Body != nil {
		var err error
		body, err = json.Marshal(r.Body)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrBadBody, err)
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.Method, c.address(r.Path), bytes.NewReader(body))
	if err != nil || req.URL.Host == "" || req.URL.Scheme != "https" && req.URL.Scheme != "http" {
		return nil, ErrBadURL
	}
	req.URL.RawQuery = encodeQuery(r.Query)
	if r.Body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if token := strings.TrimSpace(c.Token); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	maps.Copy(req.Header, r.Header)
	return req, nil
}

func (c Client) address(path string) string {
	return strings.TrimRight(strings.TrimSpace(c.URL), "/") + path
}

// encodeQuery leaves out the parameters that are empty.
func encodeQuery(query url.Values) string {
	query = maps.Clone(query)
	maps.DeleteFunc(query, func(_ string, values []string) bool { return len(values) == 1 && values[0] == "" })
	return query.Encode()
}

func get(path string, query url.Values) Request {
	return Request{Method: http.MethodGet, Path: path, Query: query}
}

func post[Body any](path string, body Body) Request {
	return Request{Method: http.MethodPost, Path: path, Body: body}
}

// remove is a DELETE. The note, if any, goes into the audit trail.
func remove(path, note string) Request {
	return Request{Method: http.MethodDelete, Path: path, Query: url.Values{"note": {note}}}
}

// idempotent marks a request as safe to repeat.
func idempotent(r Request) Request {
	r.Idempotent = true
	return r
}

// timeParameter is empty for the zero time.
func timeParameter(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}
