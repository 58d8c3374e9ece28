package web

import (
	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/trail"
)

// auditKinds are the parts of actions before their dots, with their labels.
var auditKinds = [][2]string{
	{"approval", "Approvals and refusals"}, {"revocation", "Revocations"}, {"policy", "Policy"}, {"server", "Local servers and names"},
	{"origin", "Origins"}, {"credential", "Credentials"}, {"demand", "Dismissals"}, {"token", "Tokens and sign-ins"},
	{"device", "Devices"}, {"enrollment", "Keys for devices"}, {"webhook", "Webhooks"}, {"base_path", "Registry URL"},
}

// auditFilter reads the page's filters. Until is the last day that counts.
func (r *request) auditFilter() (org string, filter v1.AuditFilter, err error) {
	if r.query("scope") != "all" {
		org = r.org
	}
	filter = v1.AuditFilter{Action: r.query("action"), Who: r.query("actor"), About: r.query("subject")}
	if filter.Since, err = day(r.query("since")); err != nil {
		return org, filter, err
	}
	if filter.Until, err = day(r.query("until")); !filter.Until.IsZero() {
		filter.Until = filter.Until.AddDate(0, 0, 1)
	}
	return org, filter, err
}

func auditTrail(r *request) error {
	var list v1.AuditList
	org, filter, err := r.auditFilter()
	if err == nil {
		list, err = r.Registry.Trail.List(r.ctx, r.actor, org, filter, r.page())
	}
	if refusal, ok := mistake(err); ok {
		r.outcome = alert(refusal.Message)
		return r.showWith(refusal.Kind.HTTPStatus(), auditPage(r, list))
	} else if err != nil {
		return err
	}
	return r.show(auditPage(r, list))
}

func downloadAudit(format trail.Format) handler {
	return func(r *request) error {
		org, filter, err := r.auditFilter()
		if err != nil {
			return err
		}
		write, err := r.Registry.Trail.Export(r.ctx, r.actor, org, filter, format)
		if err != nil {
			return err
		}
		return r.download(format.File, format.ContentType, write)
	}
}

func (r *request) historyURL(serverID string) string {
	return withQuery(r.at("/audit"), "subject", serverID)
}
