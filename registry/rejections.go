package registry

import (
	"context"
	"slices"

	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// RejectionRequest turns down the version of a server that was shown.
type RejectionRequest struct {
	Shown
	Note string `json:"note" doc:"Why. Hosts see it."`
}

// Reject takes a version, and the reported facts shown with it, out of the queue
// until the server changes again. What was approved before stays approved.
func (r *Registry) Reject(ctx context.Context, actor Actor, org string, request RejectionRequest) (rejection trust.Approval, err error) {
	if _, err := r.orgServer(actor, org, request.ServerID); err != nil {
		return rejection, err
	}
	if err := checkNote("note", request.Note, true); err != nil {
		return rejection, err
	}
	err = r.write(ctx, func(tx *store.Tx) error {
		server, shown, err := lockShown(ctx, tx, org, request.Shown)
		if err != nil {
			return err
		}
		approved, err := tx.ReportedFacts(ctx, org, server.ID, store.ReportApproved)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(shown, approved.Contains) {
			return errorf(Conflict, "a reported fact has been approved since it was shown")
		}
		if consent := server.Consent(org); len(shown) == 0 && consent != nil && consent.Digest == server.Digest {
			return errorf(Conflict, "this version is approved: withdraw the approval, or block the server")
		}
		tx.SetReportStatus(org, server.ID, shown, store.ReportRejected)
		rejection, err = r.addReview(tx, actor, server, trust.Approval{Org: org, Outcome: trust.Rejected, Note: request.Note}, trust.Grant{}, shown)
		return err
	})
	return rejection, err
}

// WithdrawApproval takes back an organisation's consent to a server. No policy
// approves it again until an admin has.
func (r *Registry) WithdrawApproval(ctx context.Context, actor Actor, org, serverID, note string) (withdrawal trust.Approval, err error) {
	if _, err := r.orgServer(actor, org, serverID); err != nil {
		return withdrawal, err
	}
	if err := checkNote("note", note, true); err != nil {
		return withdrawal, err
	}
	err = r.write(ctx, func(tx *store.Tx) error {
		server, err := lockReviewed(ctx, tx, serverID)
		if err != nil {
			return err
		}
		if server.Consent(org) == nil {
			return errorf(Conflict, "the server is not approved")
		}
		reported, err := tx.ReportedFacts(ctx, org, serverID, store.ReportApproved)
		if err != nil {
			return err
		}
		tx.ForgetReportedFacts(org, serverID, reported, store.ReportApproved)
		withdrawal, err = r.addReview(tx, actor, server, trust.Approval{Org: org, Outcome: trust.Withdrawn, Note: note}, trust.Grant{}, nil)
		return err
	})
	return withdrawal, err
}
