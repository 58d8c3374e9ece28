package registry

import (
	"context"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// ApprovalRequest is consent to the version of a server that was shown.
type ApprovalRequest struct {
	ServerID string           `json:"server_id"`
	Digest   card.Fingerprint `json:"digest" doc:"The digest that was reviewed. It must still be the current one."`
	trust.Terms
	Note string `json:"note,omitempty"`
}

// Approve makes a server's current version the organisation's baseline. It
// refuses if that is no longer the version that the actor saw.
func (r *Registry) Approve(ctx context.Context, actor Actor, org string, request ApprovalRequest) (approval trust.Approval, err error) {
	if _, err := r.server(actor, curate, org, request.ServerID); err != nil {
		return approval, err
	}
	if err := request.Check(); err != nil {
		return approval, invalid(err)
	}
	if err := checkNote("note", request.Note, false); err != nil {
		return approval, err
	}
	err = r.write(ctx, func(tx *store.Tx) error {
		server, err := tx.LockServer(ctx, request.ServerID)
		if err != nil {
			return err
		}
		if server.Digest != request.Digest {
			return errorf(Conflict, "that is not the server's current digest: review what it is now, and approve that")
		}
		_, content, err := tx.Version(ctx, server.ID, server.Number)
		if err != nil {
			return err
		}
		content.Signatures = server.Signatures
		approval = trust.Approval{
			ID: newID("apr"), Org: org, ServerID: server.ID, Number: server.Number, Digest: server.Digest,
			Terms: request.Terms, ApprovedBy: actor.Name, ApprovedAt: r.now(), Note: request.Note,
		}
		tx.AddApproval(approval, trust.NewGrant(content))
		return nil
	})
	return approval, err
}
