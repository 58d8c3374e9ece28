package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/registry"
)

// registryPage is a page of the MCP Registry API.
type registryPage struct {
	Servers  *[]json.RawMessage `json:"servers"`
	Metadata struct {
		NextCursor string `json:"nextCursor"`
	} `json:"metadata"`
}

// registryPageSize is the most that the API allows.
const registryPageSize = "100"

func (c *importCmd) fromRegistry(ctx context.Context, imp *importer) error {
	header, err := parseHeaders(c.Header)
	if err != nil {
		return err
	}
	base, _, _ := strings.Cut(c.Source, "?")
	base = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(base, "/"), "/servers"), "/v0.1")
	source := apiclient.Client{URL: base}

	seen := map[string]bool{}
	for number, cursor := 1, ""; ; number++ {
		seen[cursor] = true
		page, err := retry(ctx, func() (page registryPage, err error) {
			query := url.Values{"limit": {registryPageSize}, "version": {"latest"}, "include_deleted": {"true"}, "cursor": {cursor}}
			err = source.Call(ctx, apiclient.Request{Method: http.MethodGet, Path: "/v0.1/servers", Query: query, Header: header}, &page)
			return page, err
		})
		if err == nil && page.Servers == nil {
			err = errors.New("the answer is not from a v0.1 registry API")
		}
		if err != nil {
			return fmt.Errorf("page %d: %w", number, err)
		}
		for entries := range slices.Chunk(*page.Servers, registry.MaxImportBatch) {
			place := func(i int) string { return fmt.Sprintf("page %d, entry %d", number, i+1) }
			if err := imp.send(ctx, registry.ImportRequest{Source: base, Entries: entries}, place); err != nil {
				return err
			}
		}
		if cursor = page.Metadata.NextCursor; cursor == "" {
			return nil
		} else if seen[cursor] {
			return fmt.Errorf("page %d leads back to an earlier one", number)
		}
	}
}

const (
	attempts       = 6
	firstRetry     = 250 * time.Millisecond
	maxRetryingFor = 10 * time.Minute
)

// retry repeats a request that failed in a way that may pass.
func retry[T any](ctx context.Context, request func() (T, error)) (T, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = firstRetry, 2
	return backoff.Retry(ctx, func() (T, error) {
		result, err := request()
		switch refusal, refused := errors.AsType[*apiclient.Error](err); {
		case !refused:
		case refusal.RetryAfter > 0:
			err = fmt.Errorf("%w (%w)", err, &backoff.RetryAfterError{Duration: refusal.RetryAfter})
		case refusal.Status < http.StatusInternalServerError && refusal.Status != http.StatusTooManyRequests:
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(attempts), backoff.WithMaxElapsedTime(maxRetryingFor))
}
