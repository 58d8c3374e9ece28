package review

import (
	"context"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Reject takes a version, and the reported facts shown with it, out of the queue
// until the server changes again. What was approved before stays approved.
func (r *Reviewer) Reject(ctx context.Context, actor access.Actor, org string, request v1.RejectionRequest) (rejection trust.Ruling, err error) {
	if _, err := r.gate.CuratedServer(actor, org, request.ServerID); err != nil {
		return rejection, err
	}
	if err := failure.CheckText("note", request.Note, true); err != nil {
		return rejection, err
	}
	err = r.view.Write(ctx, func(tx *store.Tx) error {
		server, shown, err := lockShown(ctx, tx, org, request.Reviewed)
		if err != nil {
			return err
		}
		approved, err := tx.ReportedFacts(ctx, org, server.ID, store.ReportApproved)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(shown, approved.Contains) {
			return failure.New(failure.Conflict, "a reported fact has been approved since it was shown")
		}
		if baseline := server.Baseline(org); len(shown) == 0 && baseline != nil && baseline.Digest == server.Digest {
			return failure.New(failure.Conflict, "this version is approved: withdraw the approval, or block the server")
		}
		tx.SetReportStatus(org, server.ID, shown, store.ReportRejected)
		rejection, err = addRuling(tx, r.view.Now(), actor, server, trust.Ruling{Org: org, Outcome: trust.Rejected, Note: request.Note}, trust.Coverage{}, shown)
		return err
	})
	return rejection, err
}

// WithdrawApproval takes back an organisation's consent to a server. No policy
// approves it again until an admin has.
func (r *Reviewer) WithdrawApproval(ctx context.Context, actor access.Actor, org, serverID, note string) (withdrawal trust.Ruling, err error) {
	if _, err := r.gate.CuratedServer(actor, org, serverID); err != nil {
		return withdrawal, err
	}
	if err := failure.CheckText("note", note, true); err != nil {
		return withdrawal, err
	}
	err = r.view.Write(ctx, func(tx *store.Tx) error {
		server, err := lockReviewed(ctx, tx, serverID)
		if err != nil {
			return err
		}
		if server.Baseline(org) == nil {
			return failure.New(failure.Conflict, "the server is not approved")
		}
		reported, err := tx.ReportedFacts(ctx, org, serverID, store.ReportApproved)
		if err != nil {
			return err
		}
		tx.ForgetReportedFacts(org, serverID, reported, store.ReportApproved)
		withdrawal, err = addRuling(tx, r.view.Now(), actor, server, trust.Ruling{Org: org, Outcome: trust.Withdrawn, Note: note}, trust.Coverage{}, nil)
		return err
	})
	return withdrawal, err
}
