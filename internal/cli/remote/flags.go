package remote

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
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/trust"
)

// Flags say which registry a command talks to, and as whom.
type Flags struct {
	URL   string `name:"url" default:"http://127.0.0.1:8420" placeholder:"URL" help:"The registry (default: ${default})."`
	Token string `placeholder:"TOKEN" help:"A token for it (default: the one that carded login saved)."`
	Org   string `placeholder:"NAME" help:"The organisation (default: the token's, or default for an operator)."`
	terminal.JSONFlag
}

func (f *Flags) Client() apiclient.Client { return apiclient.Client{URL: f.URL, Token: f.Token} }

func Get[Out any](ctx context.Context, f *Flags, path string, query url.Values) (Out, error) {
	return Call[Out](ctx, f, apiclient.Request{Method: http.MethodGet, Path: path, Query: query})
}

func Post[Out, In any](ctx context.Context, f *Flags, path string, body In) (Out, error) {
	return Call[Out](ctx, f, apiclient.Request{Method: http.MethodPost, Path: path, Body: body})
}

func Call[Out any](ctx context.Context, f *Flags, request apiclient.Request) (out Out, err error) {
	err = f.Client().Call(ctx, request, &out)
	if refusal, ok := errors.AsType[*apiclient.Error](err); ok && refusal.Status == http.StatusUnauthorized && f.Token == "" {
		refusal.Detail = "this needs a token: set CARDED_TOKEN, or run `carded login`"
	}
	return out, err
}

// Pages calls visit with each page of a list, until it returns no cursor.
func Pages[Page any](ctx context.Context, f *Flags, path string, query url.Values, visit func(Page) (cursor string)) error {
	query.Set("limit", fmt.Sprint(v1.MaxPageSize))
	for {
		page, err := Get[Page](ctx, f, path, query)
		if err != nil {
			return err
		}
		query.Set("cursor", visit(page))
		if query.Get("cursor") == "" {
			return nil
		}
	}
}

// ownOrg returns the organisation that was named, or else the token's. For an
// operator that is none.
func (f *Flags) ownOrg(ctx context.Context) (string, error) {
	if f.Org != "" {
		return f.Org, nil
	}
	actor, err := Get[v1.Caller](ctx, f, "/v1/whoami", nil)
	return actor.Org, err
}

// InOrg returns the path of something of the organisation.
func (f *Flags) InOrg(ctx context.Context, path string) (string, error) {
	org, err := f.ownOrg(ctx)
	return apiclient.OrgPath(cmp.Or(org, trust.DefaultOrg), path), err
}

func (f *Flags) Servers(ctx context.Context, query url.Values) (Servers []v1.Server, err error) {
	query.Set("org", f.Org)
	err = Pages(ctx, f, "/v1/servers", query, func(page v1.ServerList) string {
		Servers = append(Servers, page.Servers...)
		return page.NextCursor
	})
	return Servers, err
}

// Server finds a server by its id, one of its endpoints, or its exact name.
func (f *Flags) Server(ctx context.Context, reference string) (v1.Server, error) {
	id, err := f.ServerID(ctx, reference)
	if err != nil {
		return v1.Server{}, err
	}
	return Get[v1.Server](ctx, f, "/v1/servers/"+url.PathEscape(id), url.Values{"org": {f.Org}})
}

// ServerID refuses a reference that fits several servers: any site can take
// another's name, or list its endpoint.
func (f *Flags) ServerID(ctx context.Context, reference string) (string, error) {
	if strings.HasPrefix(reference, "srv_") {
		return reference, nil
	}
	search, matches := reference, func(s v1.Server) bool { return strings.EqualFold(s.Name, reference) }
	if pattern, err := card.ParsePattern(reference); err == nil {
		search, matches = pattern.WithoutQuery(), func(s v1.Server) bool {
			return slices.ContainsFunc(s.Endpoints, func(e card.Endpoint) bool { return e.Pattern().String() == pattern.String() })
		}
	}
	servers, err := f.Servers(ctx, url.Values{"q": {search}})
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

func (f *Flags) Crawl(ctx context.Context, originID string) (v1.CrawlReport, error) {
	return Call[v1.CrawlReport](ctx, f, apiclient.Request{Method: http.MethodPost, Path: "/v1/origins/" + url.PathEscape(originID) + "/crawl"})
}

// URLFlag is for the commands that take no token.
type URLFlag struct {
	URL string `name:"url" default:"http://127.0.0.1:8420" placeholder:"URL" help:"The registry (default: ${default})."`
}
