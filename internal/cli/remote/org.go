package remote

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/trust"
)

// CallInOrg is [call] for a path below the organisation's.
func CallInOrg[Out any](ctx context.Context, f *Flags, request apiclient.Request) (out Out, err error) {
	request.Path, err = f.InOrg(ctx, request.Path)
	if err != nil {
		return out, err
	}
	return Call[Out](ctx, f, request)
}

func GetInOrg[Out any](ctx context.Context, f *Flags, path string, query url.Values) (Out, error) {
	return CallInOrg[Out](ctx, f, apiclient.Request{Method: http.MethodGet, Path: path, Query: query})
}

func PostInOrg[Out, In any](ctx context.Context, f *Flags, path string, body In) (Out, error) {
	return CallInOrg[Out](ctx, f, apiclient.Request{Method: http.MethodPost, Path: path, Body: body})
}

func PagesInOrg[Page any](ctx context.Context, f *Flags, path string, query url.Values, visit func(Page) (cursor string)) error {
	path, err := f.InOrg(ctx, path)
	if err != nil {
		return err
	}
	return Pages(ctx, f, path, query, visit)
}

// IsRefusal reports whether the registry answered with one of the statuses.
func IsRefusal(err error, statuses ...int) bool {
	refusal, ok := errors.AsType[*apiclient.Error](err)
	return ok && slices.Contains(statuses, refusal.Status)
}

// InOrgOrAll is like [clientFlags.inOrg], but returns the instance's path for an
// operator who names no organisation, and for a publisher, who can have none.
func (f *Flags) InOrgOrAll(ctx context.Context, path string) (string, error) {
	actor, err := Get[v1.Caller](ctx, f, "/v1/whoami", nil)
	if org := cmp.Or(f.Org, actor.Org); org != "" && actor.Role != v1.Publisher {
		return apiclient.OrgPath(org, path), err
	}
	return "/v1" + path, err
}

// Block revokes in one organisation, whoever asks.
func (f *Flags) Block(ctx context.Context, request v1.RevocationRequest) (trust.Revocation, error) {
	return PostInOrg[trust.Revocation](ctx, f, "/revocations", request)
}
