// Package mcpregistry reads the entries of another registry, through the v0.1 MCP Registry API.
package mcpregistry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/apiclient"
)

// Registry is one such API.
type Registry struct {
	client apiclient.Client
	header http.Header
}

const (
	// pageSize is the most entries that the API allows.
	pageSize     = "100"
	maxPageBytes = 64 << 20
	pageTimeout  = time.Minute
	maxRedirects = 5
)

// At returns the registry at a base URL, or at that of its list of servers. The
// header is sent with each request, and to no other site.
func At(rawURL string, header http.Header) (Registry, error) {
	address, err := card.ParseAddress(rawURL)
	if err != nil {
		return Registry{}, err
	}
	base := address.Site() + strings.TrimSuffix(strings.TrimSuffix(address.Path, "/servers"), "/v0.1")
	client := &http.Client{Timeout: pageTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if target, _ := card.ParseAddress(next.URL.String()); target.Site() != address.Site() || len(via) > maxRedirects {
			return apiclient.Permanent(fmt.Errorf("it redirects to %s; if that is the registry, name it", target.Site()))
		}
		return nil
	}}
	return Registry{apiclient.Client{URL: base, HTTP: client}, header}, nil
}

// URL returns the registry's base URL.
func (r Registry) URL() string { return r.client.URL }

// Page is one page of entries, as they were served: an entry need not be valid JSON.
type Page struct {
	// Number counts from 1.
	Number  int
	Entries []jsontext.Value
}

// Pages lists the latest version of every server, deleted ones too. Each page is
// tried as [apiclient.Batch] says. An error is the last thing yielded.
func (r Registry) Pages(ctx context.Context) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		visited := map[string]bool{}
		for number, cursor := 1, ""; ; number++ {
			visited[cursor] = true
			var p page
			err := apiclient.Batch.Do(ctx, func() (err error) {
				p, err = r.fetch(ctx, cursor)
				return err
			})
			if err != nil {
				yield(Page{}, fmt.Errorf("page %d of %s: %w", number, r.URL(), err))
				return
			}
			cursor = p.Metadata.NextCursor
			if !yield(Page{number, p.Servers}, nil) || cursor == "" {
				return
			}
			if visited[cursor] {
				yield(Page{}, fmt.Errorf("page %d of %s leads back to an earlier one", number, r.URL()))
				return
			}
		}
	}
}

type page struct {
	Servers  []jsontext.Value `json:"servers"`
	Metadata pageMetadata     `json:"metadata"`
}

type pageMetadata struct {
	NextCursor string `json:"nextCursor"`
	// Count tells an empty page, whose servers may be null, from any other JSON.
	Count *int `json:"count"`
}

var errNotARegistry = errors.New("the answer is not a page of the v0.1 registry API")

// fetch reads leniently, so that one broken entry does not cost all that follow it.
func (r Registry) fetch(ctx context.Context, cursor string) (p page, err error) {
	query := url.Values{"limit": {pageSize}, "version": {"latest"}, "include_deleted": {"true"}, "cursor": {cursor}}
	resp, err := r.client.Do(ctx, apiclient.Request{Method: http.MethodGet, Path: "/v0.1/servers", Query: query, Header: r.header})
	if err != nil {
		return p, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxPageBytes))
	if err != nil {
		return p, err
	}
	err = json.Unmarshal(body, &p, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err == nil && (p.Servers != nil || p.Metadata != (pageMetadata{})) {
		return p, nil
	}
	// Past the first page it is a registry, and this is a fault that may pass.
	if cursor == "" {
		return p, apiclient.Permanent(errNotARegistry)
	}
	return p, errNotARegistry
}
