package api

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/trust/hosts"
)

// allowlistFormat is jws, or the format of a host's own list.
type allowlistFormat string

const signedFormat = "jws"

// Schema takes the formats from the table of hosts.
func (allowlistFormat) Schema(huma.Registry) *huma.Schema {
	schema := &huma.Schema{Type: huma.TypeString, Enum: []any{signedFormat}}
	for _, format := range hosts.Formats() {
		schema.Enum = append(schema.Enum, format)
	}
	return schema
}

func (s *server) routeAllowlist() {
	type naming struct {
		OfServer
		Body v1.ExportNameRequest
	}
	route(s, operation(http.MethodPut, "/v1/orgs/{org}/servers/{id}/export-name", "setExportName", "Choose what hosts' own lists call a server"),
		func(ctx context.Context, actor access.Actor, in *naming) (v1.ExportName, error) {
			return s.registry.Exports.SetName(ctx, actor, in.Org, in.ID, in.Body.Name)
		})
	type allowlist struct {
		InOrg
		Conditional
		Format  allowlistFormat `query:"format" default:"jws"`
		Explain bool            `query:"explain" doc:"Wrap a host's file in JSON that says where it belongs and what was left out."`
	}
	routeResponse(s, get("/v1/orgs/{org}/allowlist", "getAllowlist", "Get what an organisation allows"),
		func(ctx context.Context, actor access.Actor, in *allowlist) (*file, error) {
			host := hosts.ByFormat(string(in.Format))
			if host == nil {
				return in.respond(s.registry.Lists.Allowlist(ctx, actor, in.Org))
			}
			list, err := s.export(ctx, actor, in.Org, host)
			switch {
			case err != nil:
				return nil, err
			case in.Explain:
				body, err := json.Marshal(v1.Export{
					Content: list.Content, Destination: list.Destination, Listed: list.Listed,
					LeftOut: paging.Map(list.LeftOut, func(o hosts.Omission) v1.Omission { return v1.Omission(o) }),
				})
				return in.respondWith(hosts.JSON, body), err
			}
			return in.respondWith(host.Syntax, []byte(list.Content)), nil
		})
}

func (s *server) export(ctx context.Context, actor access.Actor, org string, host *hosts.Host) (hosts.Allowlist, error) {
	allowed, revoked, err := s.registry.Exports.All(ctx, actor, org)
	if err != nil {
		return hosts.Allowlist{}, err
	}
	return host.Allowlist(allowed, revoked)
}

// respondWith tags a file by its content, because a server can lapse by age alone,
// with no write that a sequence would count.
func (c Conditional) respondWith(syntax hosts.Syntax, body []byte) *file {
	sum := sha256.Sum256(body)
	response := &file{Status: http.StatusOK, ContentType: "application/" + string(syntax), ETag: fmt.Sprintf(`"%x"`, sum[:16]), CacheControl: "no-cache", Body: body}
	if strings.Contains(c.IfNoneMatch, response.ETag) {
		response.Status, response.Body = http.StatusNotModified, nil
	}
	return response
}

// kiroFile is Kiro's export below a base path, since Kiro sends no token.
const kiroFile = "kiro.json"

func (s *server) serveKiro(c echo.Context, key string) error {
	list, err := s.readKiro(c.Request(), key)
	if err != nil {
		problem, _ := s.problem(err, basePathRoute)
		return c.JSON(problem.GetStatus(), map[string]string{"error": problem.Error()})
	}
	response := Conditional{c.Request().Header.Get("If-None-Match")}.respondWith(hosts.JSON, []byte(list.Content))
	c.Response().Header().Set("ETag", response.ETag)
	c.Response().Header().Set(echo.HeaderCacheControl, response.CacheControl)
	if response.Status != http.StatusOK {
		return c.NoContent(response.Status)
	}
	return sendJSON(c, response.Body)
}

func (s *server) readKiro(r *http.Request, key string) (hosts.Allowlist, error) {
	actor, err := s.registry.Exports.ByBaseKey(key)
	if err != nil {
		return hosts.Allowlist{}, err
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return hosts.Allowlist{}, errNoSuchRoute
	}
	return s.export(r.Context(), actor, actor.Org, hosts.ByFormat("kiro"))
}
