package apiclient

import (
	"context"
	"io"
	"iter"
	"net/url"

	v1 "github.com/carded-mcp/carded/api/v1"
)

// AuditTrail lists what was done in the organisation, newest first, or anywhere for an
// operator who names none.
func (o *OrgClient) AuditTrail(ctx context.Context, filter v1.AuditFilter) iter.Seq2[v1.AuditEntry, error] {
	return list(ctx, o.Client, o.inOrgOrInstance, get("/audit", auditQuery(filter)),
		func(page v1.AuditList) ([]v1.AuditEntry, string) { return page.Entries, page.NextCursor })
}

// ExportAuditTrail opens the same entries as "jsonl" or "csv". The caller closes it. An export
// that breaks off ends in an error other than [io.EOF].
func (o *OrgClient) ExportAuditTrail(ctx context.Context, filter v1.AuditFilter, extension string) (io.ReadCloser, error) {
	return o.stream(ctx, o.inOrgOrInstance, get("/audit."+extension, auditQuery(filter)))
}

func auditQuery(filter v1.AuditFilter) url.Values {
	return url.Values{
		"action": {filter.Action}, "actor": {filter.Actor}, "who": {filter.Who}, "subject": {filter.Subject}, "about": {filter.About},
		"since": {timeParameter(filter.Since)}, "until": {timeParameter(filter.Until)},
	}
}
