package registry

import (
	"context"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Shown names exactly what an admin looked at.
type Shown struct {
	ServerID string           `json:"server_id"`
	Digest   card.Fingerprint `json:"digest" doc:"The digest that was reviewed. It must still be the current one."`
	// Reported are in addition to the reported facts that were approved before.
	Reported []card.Fingerprint `json:"reported,omitempty" doc:"The ids of the facts, reported by hosts, that were reviewed too."`
}

// ApprovalRequest is consent to the version of a server that was shown.
type ApprovalRequest struct {
	Shown
	trust.Terms
	Note string `json:"note,omitempty"`
}

// Approve makes a server's current version the organisation's baseline. It
// refuses if that is no longer the version that the actor saw.
func (r *Registry) Approve(ctx context.Context, actor Actor, org string, request ApprovalRequest) (trust.Approval, error) {
	approval, err := r.approve(ctx, actor, org, request)
	if err != nil {
		return approval, err
	}
	return approval, r.loadWrite(ctx)
}

// MaxBulkApprovals is the most servers that one request may approve.
const MaxBulkApprovals = 1000

// ApprovalResult is the outcome for one server of many.
type ApprovalResult struct {
	ServerID string          `json:"server_id"`
	Approval *trust.Approval `json:"approval,omitempty"`
	// Error says why there is no approval.
	Error string `json:"error,omitempty"`
}

// ApproveAll approves each of several servers on its own, so that one which has
// changed since it was shown holds up no other.
func (r *Registry) ApproveAll(ctx context.Context, actor Actor, org string, requests []ApprovalRequest) ([]ApprovalResult, error) {
	if err := r.enterOrg(actor, curate, org); err != nil {
		return nil, err
	}
	if len(requests) > MaxBulkApprovals {
		return nil, errorf(Invalid, "at most %d servers can be approved at once", MaxBulkApprovals)
	}
	results := make([]ApprovalResult, len(requests))
	for i, request := range requests {
		results[i].ServerID = request.ServerID
		if approval, err := r.approve(ctx, actor, org, request); err == nil {
			results[i].Approval = &approval
		} else if results[i].Error = Explain(err).Message; Explain(err).Kind == Internal {
			r.log.Error("cannot approve", "error", err)
		}
	}
	return results, r.loadWrite(ctx)
}

func (r *Registry) approve(ctx context.Context, actor Actor, org string, request ApprovalRequest) (approval trust.Approval, err error) {
	if _, err := r.orgServer(actor, curate, org, request.ServerID); err != nil {
		return approval, err
	}
	if err := request.Check(r.now()); err != nil {
		return approval, invalid(err)
	}
	if err := checkNote("note", request.Note, false); err != nil {
		return approval, err
	}
	err = r.store.Write(ctx, func(tx *store.Tx) error {
		server, chosen, err := lockShown(ctx, tx, org, request.Shown)
		if err != nil {
			return err
		}
		_, content, err := tx.Version(ctx, server.ID, server.Number)
		if err != nil {
			return err
		}
		earlier, err := tx.ReportedFacts(ctx, org, server.ID, store.ReportApproved)
		if err != nil {
			return err
		}
		content.Signatures = server.Signatures
		grant := trust.NewGrant(content, card.Union(earlier, chosen), request.Terms)
		for _, name := range request.Tools {
			if !grant.AllowedTools.Names(name) {
				return errorf(Invalid, "what was shown has no tool %s", card.Quote(name))
			}
		}
		// What hosts reported and a crawl has found since needs no review of its own.
		pending, err := tx.ReportedFacts(ctx, org, server.ID, store.ReportPending)
		if err != nil {
			return err
		}
		tx.ForgetReportedFacts(org, server.ID, slices.DeleteFunc(pending, func(f card.Fact) bool { return chosen.Contains(f) || !content.Facts.Contains(f) }))
		tx.SetReportStatus(org, server.ID, chosen, store.ReportApproved)
		approval, err = r.addReview(tx, actor, server, trust.Approval{Org: org, Outcome: trust.Approved, Terms: request.Terms, Note: request.Note}, grant, chosen)
		return err
	})
	return approval, err
}

var errChangedSinceShown = errorf(Conflict, "the server has changed since it was shown: review what it is now")

// lockShown returns a server that is still as it was shown, and keeps it so until
// the commit. It also returns the reported facts that were shown with it.
func lockShown(ctx context.Context, tx *store.Tx, org string, shown Shown) (*trust.Server, card.Facts, error) {
	servers, err := tx.LockServers(ctx, shown.ServerID)
	if err != nil {
		return nil, nil, err
	}
	if len(servers) != 1 || servers[0].Digest != shown.Digest {
		return nil, nil, errChangedSinceShown
	}
	if len(shown.Reported) == 0 {
		return servers[0], nil, nil
	}
	wanted := map[card.Fingerprint]bool{}
	for _, id := range shown.Reported {
		wanted[id] = true
	}
	reported, err := tx.ReportedFacts(ctx, org, shown.ServerID, store.ReportPending, store.ReportApproved, store.ReportRejected)
	reported = slices.DeleteFunc(reported, func(f card.Fact) bool { return !wanted[f.ID()] })
	if err == nil && len(reported) < len(wanted) {
		err = errorf(Conflict, "a reported fact is not one that this organisation's hosts reported about the server")
	}
	return servers[0], reported, err
}

// reviewDetail is what the audit trail keeps about an approval, a rejection or a
// withdrawal.
type reviewDetail struct {
	trust.Approval
	Name    string `json:"name"`
	Version string `json:"version"`
	// Reported are the reported facts that this act settled.
	Reported card.Facts `json:"reported,omitempty"`
}

// addReview stores a review of a locked server's current version, and records it.
func (r *Registry) addReview(tx *store.Tx, actor Actor, server *trust.Server, review trust.Approval, grant trust.Grant, reported card.Facts) (trust.Approval, error) {
	review.ID, review.ServerID, review.Number, review.Digest = newID("apr"), server.ID, server.Number, server.Digest
	review.ApprovedBy, review.ApprovedAt = actor.Name, r.now()
	tx.AddApproval(review, grant)
	action := map[trust.Outcome]string{trust.Approved: "approval.granted", trust.Rejected: "approval.rejected", trust.Withdrawn: "approval.withdrawn"}
	return review, record(r, tx, actor, act{review.Org, action[review.Outcome], server.ID, review.Note},
		reviewDetail{review, server.Name, server.Version, reported})
}

// RejectionRequest turns down the version of a server that was shown.
type RejectionRequest struct {
	Shown
	Note string `json:"note" doc:"Why. Hosts see it."`
}

// Reject takes a version, and the reported facts shown with it, out of the queue
// until the server changes again. What was approved before stays approved.
func (r *Registry) Reject(ctx context.Context, actor Actor, org string, request RejectionRequest) (rejection trust.Approval, err error) {
	if _, err := r.orgServer(actor, curate, org, request.ServerID); err != nil {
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
		if err := tx.AttachReviews(ctx, server); err != nil {
			return err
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
	if _, err := r.orgServer(actor, curate, org, serverID); err != nil {
		return withdrawal, err
	}
	if err := checkNote("note", note, true); err != nil {
		return withdrawal, err
	}
	err = r.write(ctx, func(tx *store.Tx) error {
		servers, err := tx.LockServers(ctx, serverID)
		if err == nil {
			err = tx.AttachReviews(ctx, servers...)
		}
		if err != nil {
			return err
		}
		if len(servers) != 1 || servers[0].Consent(org) == nil {
			return errorf(Conflict, "the server is not approved")
		}
		reported, err := tx.ReportedFacts(ctx, org, serverID, store.ReportApproved)
		if err != nil {
			return err
		}
		tx.ForgetReportedFacts(org, serverID, reported)
		withdrawal, err = r.addReview(tx, actor, servers[0], trust.Approval{Org: org, Outcome: trust.Withdrawn, Note: note}, trust.Grant{}, nil)
		return err
	})
	return withdrawal, err
}
