package registry

import (
	"context"
	"errors"
	"time"

	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// ApprovalList is a page of approvals, rejections and withdrawals, newest first.
type ApprovalList struct {
	Approvals  []trust.Approval `json:"approvals"`
	NextCursor string           `json:"next_cursor"`
}

// Approvals lists an organisation's reviews, of one server or of all.
func (r *Registry) Approvals(ctx context.Context, actor Actor, org, serverID string, page Page) (list ApprovalList, err error) {
	if err := r.enterOrg(actor, curate, org); err != nil {
		return list, err
	}
	if err := errors.Join(page.checkCursor("apr"), checkNote("server_id", serverID, false)); err != nil {
		return list, err
	}
	all, err := r.store.Approvals(ctx, store.ApprovalFilter{Org: org, ServerID: serverID, Before: page.Cursor, Limit: page.size() + 1})
	list.Approvals, list.NextCursor = trim(all, page, func(a trust.Approval) string { return a.ID })
	return list, err
}

// ApprovalAt returns the approval of a server that was in force at a time, which
// by default is now.
func (r *Registry) ApprovalAt(ctx context.Context, actor Actor, org, serverID string, at time.Time) (trust.Approval, error) {
	if _, err := r.orgServer(actor, org, serverID); err != nil {
		return trust.Approval{}, err
	}
	if at.IsZero() {
		at = r.now()
	}
	latest, err := r.store.Approvals(ctx, store.ApprovalFilter{Org: org, ServerID: serverID, At: at, Binding: true, Limit: 1})
	if err != nil {
		return trust.Approval{}, err
	}
	if len(latest) == 0 || latest[0].Outcome != trust.Approved || latest[0].Expired(at) {
		return trust.Approval{}, errorf(NotFound, "no version of the server was approved at that time")
	}
	return latest[0], nil
}
