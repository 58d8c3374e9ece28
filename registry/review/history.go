package review

import (
	"context"
	"errors"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Rulings lists an organisation's rulings, of one server or of all.
func (r *Reviewer) Rulings(ctx context.Context, actor access.Actor, org, serverID string, page paging.Page) (list v1.RulingList, err error) {
	if err := r.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return list, err
	}
	if err := errors.Join(page.CheckCursor("apr"), failure.CheckText("server_id", serverID, false)); err != nil {
		return list, err
	}
	all, err := r.store.Rulings(ctx, store.RulingFilter{Org: org, ServerID: serverID, Before: page.Cursor, Limit: page.Size() + 1})
	list.Rulings, list.NextCursor = paging.Trim(all, page, func(a trust.Ruling) string { return a.ID })
	return list, err
}

// ApprovalAt returns the approval of a server that was in force at a time, which
// by default is now.
func (r *Reviewer) ApprovalAt(ctx context.Context, actor access.Actor, org, serverID string, at time.Time) (trust.Ruling, error) {
	if _, err := r.gate.CuratedServer(actor, org, serverID); err != nil {
		return trust.Ruling{}, err
	}
	if at.IsZero() {
		at = r.view.Now()
	}
	latest, err := r.store.Rulings(ctx, store.RulingFilter{Org: org, ServerID: serverID, At: at, Binding: true, Limit: 1})
	if err != nil {
		return trust.Ruling{}, err
	}
	if len(latest) == 0 || latest[0].Outcome != trust.Approved || latest[0].Expired(at) {
		return trust.Ruling{}, failure.New(failure.NotFound, "no version of the server was approved at that time")
	}
	return latest[0], nil
}
