package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/export"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/trust/directory"
)

// basePathRoute is where hosts that send no token read what an organisation
// allows. Its key is the credential, so any site's pages may call it, under any name.
const basePathRoute = "/r/*"

const (
	defaultDirectoryPage = 30
	maxDirectoryPage     = 100
)

func (s *server) routeDirectory() {
	route(s, post("/v1/orgs/{org}/base-path", "rotateBasePath", "Turn on the secret base path for the MCP Registry API v0.1, or replace it"),
		func(ctx context.Context, actor access.Actor, in *InOrg) (v1.BasePath, error) {
			return s.registry.Exports.SetBasePath(ctx, actor, in.Org, true)
		})
	route(s, operation(http.MethodDelete, "/v1/orgs/{org}/base-path", "disableBasePath", "Turn the base path off"),
		func(ctx context.Context, actor access.Actor, in *InOrg) (v1.BasePath, error) {
			return s.registry.Exports.SetBasePath(ctx, actor, in.Org, false)
		})
	s.echo.Any(basePathRoute, s.serveDirectory)
}

var (
	anyOrigin      = []string{"*"}
	readMethods    = []string{"GET, OPTIONS"}
	commonHeaders  = []string{"Authorization, Content-Type"}
	errNoSuchRoute = &failure.Error{Kind: failure.NotFound, Message: "not found"}
)

// serveDirectory answers in the registry API's own form, errors too. It never says
// 401 or 403, at which some hosts block every server.
func (s *server) serveDirectory(c echo.Context) error {
	header := c.Response().Header()
	header["Access-Control-Allow-Origin"], header["Access-Control-Allow-Methods"], header["Access-Control-Allow-Headers"] = anyOrigin, readMethods, commonHeaders
	if c.Request().Method == http.MethodOptions {
		return c.NoContent(http.StatusNoContent)
	}
	if key, rest, _ := strings.Cut(c.Param("*"), "/"); rest == kiroFile {
		return s.serveKiro(c, key)
	}
	err := sendAppended(c, func(out []byte) ([]byte, error) { return s.readDirectory(c, out) })
	if err != nil {
		problem, _ := s.problem(err, basePathRoute)
		return c.JSON(problem.GetStatus(), map[string]string{"error": problem.Error()})
	}
	return nil
}

func (s *server) readDirectory(c echo.Context, out []byte) ([]byte, error) {
	r := c.Request()
	// The decoded path is used, since proxies may decode the slash in a name anyway.
	key, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/r/"), "/")
	actor, err := s.registry.Exports.ByBaseKey(key)
	if err != nil {
		return nil, err
	}
	rest, isServers := strings.CutPrefix(strings.TrimSuffix(rest, "/"), "v0.1/servers")
	switch {
	case !isServers || r.Method != http.MethodGet && r.Method != http.MethodHead:
		return nil, errNoSuchRoute
	case rest == "":
		return s.listDirectory(actor, r.URL.Query(), out)
	}
	// What remains is /{namespace}/{name}/versions, and perhaps /{version}.
	parts := strings.SplitN(rest, "/", 5)
	if len(parts) < 4 || parts[0] != "" || parts[3] != "versions" {
		return nil, errNoSuchRoute
	}
	name := rest[1 : len(parts[1])+len(parts[2])+2]
	if len(parts) == 4 {
		entries, err := s.registry.Exports.Versions(actor, name, "")
		return directory.AppendPage(out, entries, ""), err
	}
	entries, err := s.registry.Exports.Versions(actor, name, parts[4])
	if err != nil {
		return nil, err
	}
	return entries[0].Append(out), nil
}

func (s *server) listDirectory(actor access.Actor, parameters url.Values, out []byte) ([]byte, error) {
	// The cursor carries the filters, because VS Code drops them after page one.
	var carried url.Values
	if cursor := parameters.Get("cursor"); cursor != "" {
		decoded, _ := base64.RawURLEncoding.DecodeString(cursor) // then it has no "after"
		carried, _ = url.ParseQuery(string(decoded))
		if carried.Get("after") == "" {
			return nil, badParameter("cursor is not one that this list gave")
		}
	}
	filters := url.Values{}
	for _, name := range [...]string{"search", "version", "updated_since", "include_deleted"} {
		if value := cmp.Or(parameters.Get(name), carried.Get(name)); value != "" {
			filters.Set(name, value)
		}
	}
	query, err := directoryQuery(filters, parameters.Get("limit"))
	if err != nil {
		return nil, err
	}
	query.After, query.AfterVersion = carried.Get("after"), carried.Get("after_version")
	entries, more, err := s.registry.Exports.Directory(actor, query)
	var next string
	if more {
		filters.Set("after", entries[len(entries)-1].Server.ID)
		filters.Set("after_version", entries[len(entries)-1].Version)
		next = base64.RawURLEncoding.EncodeToString([]byte(filters.Encode()))
	}
	return directory.AppendPage(out, entries, next), err
}

func badParameter(message string) error {
	return &failure.Error{Kind: failure.Invalid, Message: message}
}

func directoryQuery(filters url.Values, limit string) (q export.DirectoryQuery, err error) {
	q = export.DirectoryQuery{Search: filters.Get("search"), Version: filters.Get("version"), Limit: defaultDirectoryPage}
	if limit != "" {
		if q.Limit, err = strconv.Atoi(limit); err != nil || q.Limit < 1 || q.Limit > maxDirectoryPage {
			return q, badParameter("limit must be a number from 1 to 100")
		}
	}
	since := filters.Get("updated_since")
	if q.Deleted, err = strconv.ParseBool(cmp.Or(filters.Get("include_deleted"), strconv.FormatBool(since != ""))); err != nil {
		return q, badParameter("include_deleted must be true or false")
	}
	if since == "" {
		return q, nil
	}
	// A plus sign that was not escaped arrives as a space.
	if q.UpdatedSince, err = time.Parse(time.RFC3339, strings.ReplaceAll(since, " ", "+")); err != nil {
		return q, badParameter("updated_since must be an RFC 3339 time")
	}
	if !q.Deleted {
		return q, badParameter("updated_since always includes deleted servers")
	}
	return q, nil
}
