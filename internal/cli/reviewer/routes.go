package reviewer

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/remote"
)

func callInOrg[Out any](ctx context.Context, f *remote.Flags, request apiclient.Request) (out Out, err error) {
	org, err := f.Client().Org(ctx)
	if err != nil {
		return out, err
	}
	request.Path = apiclient.OrgPath(org, request.Path)
	err = f.Client().Call(ctx, request, &out)
	return out, err
}

func getInOrg[Out any](ctx context.Context, f *remote.Flags, path string, query url.Values) (Out, error) {
	return callInOrg[Out](ctx, f, apiclient.Request{Method: http.MethodGet, Path: path, Query: query})
}

func postInOrg[Out, In any](ctx context.Context, f *remote.Flags, path string, body In) (Out, error) {
	return callInOrg[Out](ctx, f, apiclient.Request{Method: http.MethodPost, Path: path, Body: body})
}

// pagesInOrg calls visit with each page of a list, until it returns no cursor.
func pagesInOrg[Page any](ctx context.Context, f *remote.Flags, path string, query url.Values, visit func(Page) (cursor string)) error {
	query.Set("limit", fmt.Sprint(v1.MaxPageSize))
	for {
		page, err := getInOrg[Page](ctx, f, path, query)
		if err != nil {
			return err
		}
		query.Set("cursor", visit(page))
		if query.Get("cursor") == "" {
			return nil
		}
	}
}
