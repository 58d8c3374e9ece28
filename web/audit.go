package web

import (
	v1 "github.com/carded-mcp/carded/api/v1"
)

func auditTrail(r *request) error {
	filter := v1.AuditFilter{Org: r.org, Action: r.query("action"), Actor: r.query("actor"), Subject: r.query("subject")}
	var err error
	if filter.Since, err = day(r.query("since")); err != nil {
		return err
	}
	list, err := r.Registry.Trail.List(r.ctx, r.actor, filter, r.page())
	if err != nil {
		return err
	}
	return r.show(auditPage(r, list))
}
