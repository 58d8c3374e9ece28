package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/trail"
)

func (s *server) routeAudit() {
	type listAll struct {
		v1.AuditFilter
		Paging
	}
	route(s, get("/v1/audit", "listAuditForAll", "List what was done anywhere, newest first"),
		func(ctx context.Context, actor access.Actor, in *listAll) (v1.AuditList, error) {
			return s.registry.Trail.List(ctx, actor, "", in.AuditFilter, in.page())
		})

	type list struct {
		InOrg
		v1.AuditFilter
		Paging
	}
	route(s, get("/v1/orgs/{org}/audit", "listAudit", "List what was done in an organisation, newest first"),
		func(ctx context.Context, actor access.Actor, in *list) (v1.AuditList, error) {
			return s.registry.Trail.List(ctx, actor, in.Org, in.AuditFilter, in.page())
		})

	s.routeAuditExport(trail.JSONLines, "exportAudit", "Export all of that as JSON Lines")
	s.routeAuditExport(trail.CSV, "exportAuditAsCSV", "Export all of that as CSV")
}

func (s *server) routeAuditExport(format trail.Format, id, summary string) {
	export := func(ctx context.Context, actor access.Actor, org string, filter v1.AuditFilter) (*huma.StreamResponse, error) {
		write, err := s.registry.Trail.Export(ctx, actor, org, filter, format)
		return download(format.ContentType, write), err
	}
	routeResponse(s, get("/v1/"+format.File, id+"ForAll", summary),
		func(ctx context.Context, actor access.Actor, in *v1.AuditFilter) (*huma.StreamResponse, error) {
			return export(ctx, actor, "", *in)
		})
	type inOrg struct {
		InOrg
		v1.AuditFilter
	}
	routeResponse(s, get("/v1/orgs/{org}/"+format.File, id, summary),
		func(ctx context.Context, actor access.Actor, in *inOrg) (*huma.StreamResponse, error) {
			return export(ctx, actor, in.Org, in.AuditFilter)
		})
}
