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
	"github.com/carded-mcp/carded/registry/failure"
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
		Format   allowlistFormat `query:"format" default:"jws"`
		Explain  bool            `query:"explain" doc:"Wrap a host's file in JSON that says where it belongs and what was left out."`
		Guarded  bool            `query:"guarded" doc:"Have a host's file admit only the guard, where the host can express that."`
		Programs []string        `query:"program,explode" doc:"With guarded: the absolute path of carded on the machines, once for each that it has. By default /usr/local/bin/carded."`
		Names    []string        `query:"name,explode" doc:"With guarded, for codex and gemini: the name of a user's entry, once for each."`
	}
	routeResponse(s, get("/v1/orgs/{org}/allowlist", "getAllowlist", "Get what an organisation allows"),
		func(ctx context.Context, actor access.Actor, in *allowlist) (*file, error) {
			host := hosts.ByFormat(string(in.Format))
			var guarded *hosts.Guarded
			switch {
			case in.Guarded && host != nil:
				guarded = &hosts.Guarded{Programs: in.Programs, Names: in.Names}
			case in.Guarded || len(in.Programs)+len(in.Names) > 0:
				return nil, failure.New(failure.Invalid, "guarded needs a host's format, and program and name need guarded")
			case host == nil:
				return in.respond(s.registry.Lists.Allowlist(ctx, actor, in.Org))
			}
			list, err := s.registry.Exports.Allowlist(ctx, actor, in.Org, host, guarded)
			switch {
			case err != nil:
				return nil, err
			case in.Explain:
				body, err := json.Marshal(v1.Export{
					Content: list.Content, Destination: host.Export.Destination, Listed: list.Listed, Summary: list.Summary, Notes: list.Notes,
					LeftOut: paging.Map(list.LeftOut, func(o hosts.Omission) v1.Omission { return v1.Omission(o) }),
				})
				return in.respondWith(hosts.JSON, body), err
			}
			response := in.respondWith(host.Syntax, []byte(list.Content))
			response.Disposition = host.Export.Disposition()
			return response, nil
		})
}

// respondWith tags a file by its content, because a server can lapse by age alone,
// with no write that a sequence would count.
func (c Conditional) respondWith(syntax hosts.Syntax, body []byte) *file {
	sum := sha256.Sum256(body)
	response := &file{Status: http.StatusOK, ContentType: syntax.MediaType(), ETag: fmt.Sprintf(`"%x"`, sum[:16]), CacheControl: "no-cache", Body: body}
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
	return s.registry.Exports.Allowlist(r.Context(), actor, actor.Org, hosts.ByFormat("kiro"), nil)
}
