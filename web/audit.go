package web

import "github.com/carded-mcp/carded/registry"

func auditTrail(r *request) error {
	filter := registry.AuditFilter{Org: r.org, Action: r.query("action"), Actor: r.query("actor"), Subject: r.query("subject")}
	var err error
	if filter.Since, err = day(r.query("since")); err != nil {
		return err
	}
	list, err := r.Registry.Audit(r.ctx, r.actor, filter, r.page())
	if err != nil {
		return err
	}
	return r.show(auditPage(r, list))
}
