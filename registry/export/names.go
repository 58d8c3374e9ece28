package export

import (
	"context"
	"errors"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// SetName chooses what hosts' lists call an approved server, or with "" goes back to the
// default. The name stays the server's through withdrawals and later approvals.
func (e *Exports) SetName(ctx context.Context, actor access.Actor, org, serverID, name string) (named v1.ExportName, err error) {
	server, err := e.gate.CuratedServer(actor, org, serverID)
	if err == nil && name != "" {
		err = e.checkName(ctx, org, server, name)
	}
	if err != nil {
		return named, err
	}
	named = v1.ExportName{ServerID: serverID, Name: name, Chosen: name != ""}
	if err := e.view.Write(ctx, func(tx *store.Tx) error { return e.storeName(ctx, tx, actor, org, named) }); err != nil {
		return v1.ExportName{}, err
	}
	return named, e.view.Read(e.view.Now(), func(s *view.State) error {
		named.Name = s.Catalog.ExportName(org, s.Catalog.Server(serverID))
		return nil
	})
}

// checkName also refuses another server's default name, since that server would lose it.
func (e *Exports) checkName(ctx context.Context, org string, server *trust.Server, name string) error {
	if err := trust.CheckExportName(name); err != nil {
		return failure.BadInput(err)
	}
	if server.Baseline(org) == nil {
		return failure.New(failure.Conflict, "approve the server first: only approved servers are exported")
	}
	var holder string
	err := e.view.Scan(ctx, e.view.Now(), 0, func(s *view.State, other *trust.Server) bool {
		if other.ID != server.ID && s.Catalog.ExportName(org, other) == name {
			holder = other.ID
		}
		return holder == ""
	})
	if holder != "" {
		return errTaken(name, holder)
	}
	return err
}

func (e *Exports) storeName(ctx context.Context, tx *store.Tx, actor access.Actor, org string, named v1.ExportName) error {
	if _, err := tx.LockServers(ctx, named.ServerID); err != nil {
		return err
	}
	// A server whose approval was withdrawn keeps its name, which the view does not show.
	switch holder, err := tx.ServerWithExportName(ctx, org, named.Name); {
	case err != nil:
		return err
	case holder != "" && holder != named.ServerID:
		return errTaken(named.Name, holder)
	}
	switch changed, err := tx.SetExportName(ctx, org, named.ServerID, named.Name); {
	case errors.Is(err, store.ErrNameTaken):
		return errTaken(named.Name, "another server")
	case err != nil || !changed:
		return err
	}
	return trail.Record(tx, e.view.Now(), actor, trail.Act{Org: org, Action: "server.named", Subject: named.ServerID}, named)
}

func errTaken(name, holder string) error {
	return failure.New(failure.Conflict, "%s is the name of %s: choose another, or rename that server first", name, holder)
}
