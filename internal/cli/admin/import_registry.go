package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/source"
)

func (c *Import) fromRegistry(ctx context.Context, imp *importer) error {
	from, err := c.sourceRegistry()
	if err != nil {
		return err
	}
	imp.showProgress(unknownLength)
	seen := map[string]bool{}
	for number, cursor := 1, ""; ; number++ {
		seen[cursor] = true
		page, err := retry(ctx, func() (registryPage, error) { return from.page(ctx, cursor) })
		if err != nil {
			return fmt.Errorf("page %d of %s: %w", number, from.URL, err)
		}
		if err := imp.sendPage(ctx, from.URL, number, page.Servers); err != nil {
			return err
		}
		cursor = page.Metadata.NextCursor
		if cursor == "" {
			return nil
		} else if seen[cursor] {
			return fmt.Errorf("page %d of %s leads back to an earlier one", number, from.URL)
		}
	}
}

// maxEntryBytes is a hundred times the size of a large entry. A batch ends once
// it is larger than that too, so no request comes near the registry's limit.
const maxEntryBytes = 1 << 20

// sendPage keeps back the entries for which the registry would refuse a whole batch.
func (imp *importer) sendPage(ctx context.Context, from string, number int, entries []jsontext.Value) error {
	batch, size := v1.ImportRequest{Source: from}, 0
	var places []string
	for i, entry := range entries {
		switch place := fmt.Sprintf("page %d, entry %d", number, i+1); {
		case len(entry) > maxEntryBytes:
			imp.reject(place, "the entry is larger than 1 MiB")
		case !entry.IsValid():
			imp.reject(place, "the entry repeats a key, or is not UTF-8")
		default:
			batch.Entries, places, size = append(batch.Entries, []byte(entry)), append(places, place), size+len(entry)
		}
		if len(places) == v1.MaxImportBatch || size > maxEntryBytes || i == len(entries)-1 {
			if err := imp.send(ctx, batch, func(i int) string { return places[i] }); err != nil {
				return err
			}
			batch.Entries, places, size = nil, nil, 0
		}
	}
	return nil
}

// sourceRegistry is the MCP Registry API that entries come from.
type sourceRegistry struct {
	apiclient.Client
	header http.Header
}

const (
	// pageSize is the most entries that the API allows.
	pageSize     = "100"
	maxPageBytes = 64 << 20
	pageTimeout  = time.Minute
	maxRedirects = 5
)

// sourceRegistry takes the base URL, or that of the list of servers.
func (c *Import) sourceRegistry() (sourceRegistry, error) {
	address, err := card.ParseAddress(c.Source)
	if err != nil {
		return sourceRegistry{}, err
	}
	base := address.Site() + strings.TrimSuffix(strings.TrimSuffix(address.Path, "/servers"), "/v0.1")
	client := &http.Client{Timeout: pageTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		// The headers may hold a credential, which is for this site alone.
		if target, _ := card.ParseAddress(next.URL.String()); target.Site() != address.Site() || len(via) > maxRedirects {
			return backoff.Permanent(fmt.Errorf("it redirects to %s; if that is the registry, name it", target.Site()))
		}
		return nil
	}}
	header, err := source.ParseHeaders(c.Header)
	return sourceRegistry{apiclient.Client{URL: base, HTTP: client}, header}, err
}

type registryPage struct {
	Servers  []jsontext.Value `json:"servers"`
	Metadata pageMetadata     `json:"metadata"`
}

type pageMetadata struct {
	NextCursor string `json:"nextCursor"`
	// Count tells an empty page, whose servers may be null, from any other JSON.
	Count *int `json:"count"`
}

var errNotARegistry = errors.New("the answer is not a page of the v0.1 registry API")

// page reads leniently, so that one broken entry does not cost all that follow it.
func (s sourceRegistry) page(ctx context.Context, cursor string) (page registryPage, err error) {
	query := url.Values{"limit": {pageSize}, "version": {"latest"}, "include_deleted": {"true"}, "cursor": {cursor}}
	resp, err := s.Do(ctx, apiclient.Request{Method: http.MethodGet, Path: "/v0.1/servers", Query: query, Header: s.header})
	if err != nil {
		return page, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxPageBytes))
	if err != nil {
		return page, err
	}
	err = json.Unmarshal(body, &page, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err == nil && (page.Servers != nil || page.Metadata != (pageMetadata{})) {
		return page, nil
	}
	// Past the first page it is a registry, and this is a fault that may pass.
	if cursor == "" {
		return page, backoff.Permanent(errNotARegistry)
	}
	return page, errNotARegistry
}
