package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
)

// callInOrg is [call] for a path below the organisation's.
func callInOrg[Out any](ctx context.Context, f *clientFlags, request apiclient.Request) (out Out, err error) {
	if request.Path, err = f.inOrg(ctx, request.Path); err != nil {
		return out, err
	}
	return call[Out](ctx, f, request)
}

func getInOrg[Out any](ctx context.Context, f *clientFlags, path string, query url.Values) (Out, error) {
	return callInOrg[Out](ctx, f, apiclient.Request{Method: http.MethodGet, Path: path, Query: query})
}

func postInOrg[Out, In any](ctx context.Context, f *clientFlags, path string, body In) (Out, error) {
	return callInOrg[Out](ctx, f, apiclient.Request{Method: http.MethodPost, Path: path, Body: body})
}

func pagesInOrg[Page any](ctx context.Context, f *clientFlags, path string, query url.Values, visit func(Page) (cursor string)) error {
	path, err := f.inOrg(ctx, path)
	if err != nil {
		return err
	}
	return pages(ctx, f, path, query, visit)
}

// isRefusal reports whether the registry answered with one of the statuses.
func isRefusal(err error, statuses ...int) bool {
	refusal, ok := errors.AsType[*apiclient.Error](err)
	return ok && slices.Contains(statuses, refusal.Status)
}

// inOrgOrAll is like [clientFlags.inOrg], but returns the instance's path for an
// operator who names no organisation, and for a publisher, who can have none.
func (f *clientFlags) inOrgOrAll(ctx context.Context, path string) (string, error) {
	actor, err := get[v1.Caller](ctx, f, "/v1/whoami", nil)
	if org := cmp.Or(f.Org, actor.Org); org != "" && actor.Role != v1.Publisher {
		return apiclient.OrgPath(org, path), err
	}
	return "/v1" + path, err
}
