// Package apiclient makes requests to a registry's API.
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
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Client reaches one registry with one token.
type Client struct {
	URL, Token string
	// HTTP is by default [http.DefaultClient].
	HTTP *http.Client
}

// Request is one call.
type Request struct {
	Method, Path string
	// Query is sent without its empty values.
	Query  url.Values
	Header http.Header
	// Body is sent as it is if it is a []byte, and otherwise as JSON.
	Body any
}

// Error is a registry's refusal, read from its problem document.
type Error struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Errors []struct {
		Location string `json:"location"`
		Message  string `json:"message"`
	} `json:"errors"`
	// RetryAfter is the pause that the registry asked for, if any.
	RetryAfter time.Duration `json:"-"`
}

func (e *Error) Error() string {
	parts := []string{cmp.Or(e.Detail, fmt.Sprintf("the registry answered %d %s", e.Status, http.StatusText(e.Status)))}
	for _, detail := range e.Errors {
		if !strings.Contains(e.Detail, detail.Message) {
			parts = append(parts, strings.TrimSpace(detail.Location+" "+detail.Message))
		}
	}
	return strings.Join(parts, "; ")
}

// OrgPath returns the path of something that belongs to an organisation.
func OrgPath(org, path string) string { return "/v1/orgs/" + url.PathEscape(org) + path }

const (
	// callTimeout leaves room for a requested crawl.
	callTimeout = 4 * time.Minute
	// MaxResponseBytes is far above the largest list.
	MaxResponseBytes = 1 << 30
	maxProblemBytes  = 64 << 10
)

// Call makes a request, and reads its JSON answer into out.
func (c Client) Call(ctx context.Context, r Request, out any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	resp, err := c.Do(ctx, r)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if err := json.UnmarshalRead(io.LimitReader(resp.Body, MaxResponseBytes), out); err != nil {
		return fmt.Errorf("the answer cannot be read: %w", err)
	}
	return nil
}

// Do makes a request. A status of 400 or more is an [*Error]; for any other the
// caller closes the body. No error repeats the query, which may hold a credential.
func (c Client) Do(ctx context.Context, r Request) (*http.Response, error) {
	req, err := c.build(ctx, r)
	if err != nil {
		return nil, err
	}
	resp, err := cmp.Or(c.HTTP, http.DefaultClient).Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("cannot reach the registry at %s: %w", req.URL.Host, failure.Err)
	} else if err != nil || resp.StatusCode < http.StatusBadRequest {
		return resp, err
	}
	defer resp.Body.Close()
	refusal := new(Error)
	_ = json.UnmarshalRead(io.LimitReader(resp.Body, maxProblemBytes), refusal) // a proxy's page still has a status
	refusal.Status = resp.StatusCode
	if seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16); err == nil {
		refusal.RetryAfter = time.Duration(seconds) * time.Second
	}
	return nil, refusal
}

func (c Client) build(ctx context.Context, r Request) (*http.Request, error) {
	body, raw := r.Body.([]byte)
	if !raw && r.Body != nil {
		var err error
		if body, err = json.Marshal(r.Body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.Method, strings.TrimRight(strings.TrimSpace(c.URL), "/")+r.Path, bytes.NewReader(body))
	if err != nil || req.URL.Host == "" {
		return nil, errors.New("the registry's URL must start with https:// or http://")
	}
	query := url.Values{}
	for name, values := range r.Query {
		if len(values) > 1 || len(values) == 1 && values[0] != "" {
			query[name] = values
		}
	}
	req.URL.RawQuery = query.Encode()
	if r.Body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if token := strings.TrimSpace(c.Token); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	maps.Copy(req.Header, r.Header)
	return req, nil
}
