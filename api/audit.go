package api

import (
	"bufio"
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/paging"
)

// Auditing is the query parameters that select entries of the audit trail.
type Auditing struct {
	Action  string    `query:"action" doc:"An action such as approval.granted, or the part before its dot."`
	Actor   string    `query:"actor"`
	Subject string    `query:"subject" doc:"The id of what was acted on."`
	Since   time.Time `query:"since"`
	Until   time.Time `query:"until"`
}

func (a Auditing) filter(org string) v1.AuditFilter {
	return v1.AuditFilter{Org: org, Action: a.Action, Actor: a.Actor, Subject: a.Subject, Since: a.Since, Until: a.Until}
}

func (s *server) routeAudit() {
	type listAll struct {
		Auditing
		Paging
	}
	route(s, get("/v1/audit", "listAuditForAll", "List what was done anywhere, newest first"),
		func(ctx context.Context, actor access.Actor, in *listAll) (v1.AuditList, error) {
			return s.registry.Trail.List(ctx, actor, in.filter(""), in.page())
		})
	routeResponse(s, get("/v1/audit.jsonl", "exportAuditForAll", "Export all of that as JSON Lines"),
		func(ctx context.Context, actor access.Actor, in *Auditing) (*huma.StreamResponse, error) {
			return s.exportAudit(ctx, actor, in.filter(""))
		})

	type list struct {
		InOrg
		Auditing
		Paging
	}
	route(s, get("/v1/orgs/{org}/audit", "listAudit", "List what was done in an organisation, newest first"),
		func(ctx context.Context, actor access.Actor, in *list) (v1.AuditList, error) {
			return s.registry.Trail.List(ctx, actor, in.filter(in.Org), in.page())
		})
	type export struct {
		InOrg
		Auditing
	}
	routeResponse(s, get("/v1/orgs/{org}/audit.jsonl", "exportAudit", "Export all of that as JSON Lines"),
		func(ctx context.Context, actor access.Actor, in *export) (*huma.StreamResponse, error) {
			return s.exportAudit(ctx, actor, in.filter(in.Org))
		})
}

// exportAudit reads the first page before it answers, so that a refusal has its status.
func (s *server) exportAudit(ctx context.Context, actor access.Actor, filter v1.AuditFilter) (*huma.StreamResponse, error) {
	page := paging.Page{Limit: v1.MaxPageSize}
	list, err := s.registry.Trail.List(ctx, actor, filter, page)
	return &huma.StreamResponse{Body: func(response huma.Context) {
		response.SetHeader("Content-Type", "application/jsonl")
		out := bufio.NewWriter(response.BodyWriter())
		for err == nil {
			for _, entry := range list.Entries {
				err = cmp.Or(err, writeJSON(out, entry), out.WriteByte('\n'))
			}
			page.Cursor = list.NextCursor
			if err != nil || page.Cursor == "" {
				break
			}
			list, err = s.registry.Trail.List(ctx, actor, filter, page)
		}
		if cmp.Or(err, out.Flush()) != nil {
			panic(http.ErrAbortHandler) // so that half an export cannot pass for a whole one
		}
	}}, err
}
