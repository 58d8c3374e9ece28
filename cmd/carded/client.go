package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/trust"
)

// clientFlags say which registry a command talks to, and as whom.
type clientFlags struct {
	URL   string `name:"url" default:"http://127.0.0.1:8420" placeholder:"URL" help:"The registry (default: ${default})."`
	Token string `placeholder:"TOKEN" help:"A token for it (default: the one that carded login saved)."`
	Org   string `placeholder:"NAME" help:"The organisation (default: the token's, or default for an operator)."`
	jsonFlag
}

func (f *clientFlags) client() apiclient.Client { return apiclient.Client{URL: f.URL, Token: f.Token} }

func get[Out any](ctx context.Context, f *clientFlags, path string, query url.Values) (Out, error) {
	return call[Out](ctx, f, apiclient.Request{Method: http.MethodGet, Path: path, Query: query})
}

func post[Out, In any](ctx context.Context, f *clientFlags, path string, body In) (Out, error) {
	return call[Out](ctx, f, apiclient.Request{Method: http.MethodPost, Path: path, Body: body})
}

func call[Out any](ctx context.Context, f *clientFlags, request apiclient.Request) (out Out, err error) {
	err = f.client().Call(ctx, request, &out)
	if refusal, ok := errors.AsType[*apiclient.Error](err); ok && refusal.Status == http.StatusUnauthorized && f.Token == "" {
		refusal.Detail = "this needs a token: set CARDED_TOKEN, or run `carded login`"
	}
	return out, err
}

// pages calls visit with each page of a list, until it returns no cursor.
func pages[Page any](ctx context.Context, f *clientFlags, path string, query url.Values, visit func(Page) (cursor string)) error {
	query.Set("limit", fmt.Sprint(v1.MaxPageSize))
	for {
		page, err := get[Page](ctx, f, path, query)
		if err != nil {
			return err
		}
		if query.Set("cursor", visit(page)); query.Get("cursor") == "" {
			return nil
		}
	}
}

// ownOrg returns the organisation that was named, or else the token's. For an
// operator that is none.
func (f *clientFlags) ownOrg(ctx context.Context) (string, error) {
	if f.Org != "" {
		return f.Org, nil
	}
	actor, err := get[v1.Caller](ctx, f, "/v1/whoami", nil)
	return actor.Org, err
}

// inOrg returns the path of something of the organisation.
func (f *clientFlags) inOrg(ctx context.Context, path string) (string, error) {
	org, err := f.ownOrg(ctx)
	return apiclient.OrgPath(cmp.Or(org, trust.DefaultOrg), path), err
}

func (f *clientFlags) servers(ctx context.Context, query url.Values) (servers []v1.Server, err error) {
	query.Set("org", f.Org)
	err = pages(ctx, f, "/v1/servers", query, func(page v1.ServerList) string {
		servers = append(servers, page.Servers...)
		return page.NextCursor
	})
	return servers, err
}

// server finds a server by its id, one of its endpoints, or its exact name.
func (f *clientFlags) server(ctx context.Context, reference string) (v1.Server, error) {
	id, err := f.serverID(ctx, reference)
	if err != nil {
		return v1.Server{}, err
	}
	return get[v1.Server](ctx, f, "/v1/servers/"+url.PathEscape(id), url.Values{"org": {f.Org}})
}

// serverID refuses a reference that fits several servers: any site can take
// another's name, or list its endpoint.
func (f *clientFlags) serverID(ctx context.Context, reference string) (string, error) {
	if strings.HasPrefix(reference, "srv_") {
		return reference, nil
	}
	search, matches := reference, func(s v1.Server) bool { return strings.EqualFold(s.Name, reference) }
	if pattern, err := card.ParsePattern(reference); err == nil {
		search, matches = pattern.WithoutQuery(), func(s v1.Server) bool {
			return slices.ContainsFunc(s.Endpoints, func(e card.Endpoint) bool { return e.Pattern().String() == pattern.String() })
		}
	}
	servers, err := f.servers(ctx, url.Values{"q": {search}})
	if err != nil {
		return "", err
	}
	servers = slices.DeleteFunc(servers, func(s v1.Server) bool { return !matches(s) })
	switch len(servers) {
	case 0:
		return "", errors.New("no server has that id, name or endpoint; `carded list` shows them")
	case 1:
		return servers[0].ID, nil
	}
	choices := make([]string, len(servers))
	for i, server := range servers {
		choices[i] = server.ID + " from " + server.Origin
	}
	return "", fmt.Errorf("several servers match, so name one by its id: %s", strings.Join(choices, ", "))
}
