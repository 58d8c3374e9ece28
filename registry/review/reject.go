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

// Reject takes a version, and the reported facts that were reviewed with it, out of
// the queue until the server changes again. What was approved before stays approved.
func (r *Reviewer) Reject(ctx context.Context, actor access.Actor, org string, request v1.RejectionRequest) (v1.RulingResult, error) {
	apply := func(tx *store.Tx, m *material) (effect, error) {
		named, err := m.stillHolds(request.Reviewed)
		switch baseline := m.baseline(); {
		case err != nil:
			return effect{}, err
		case slices.ContainsFunc(named, m.reports[store.ReportApproved].Contains):
			return effect{}, failure.New(failure.Conflict, "a reported fact has been approved since it was shown")
		case len(named) == 0 && baseline != nil && baseline.Digest == m.server.Digest:
			return effect{}, failure.New(failure.Conflict, "this version is approved: withdraw the approval, or block the server")
		}
		tx.SetReportStatus(org, m.server.ID, named, store.ReportRejected)
		return effect{coverage: m.turnedDown(named), reported: named, remarks: reportedRemarks(named, without(m.reports[store.ReportPending], named.Contains))}, nil
	}
	return r.ruleAndTell(ctx, actor, org, proposal{outcome: trust.Rejected, reviewed: request.Reviewed, note: request.Note, reason: request.Reason, apply: apply})
}

// Withdraw takes back an organisation's approval of a server. No policy approves it
// again until an admin has. It names no review, because it only takes trust away.
func (r *Reviewer) Withdraw(ctx context.Context, actor access.Actor, org, serverID string, request v1.WithdrawalRequest) (v1.RulingResult, error) {
	apply := func(tx *store.Tx, m *material) (effect, error) {
		if m.baseline() == nil {
			return effect{}, failure.New(failure.Conflict, "the server is not approved")
		}
		tx.ForgetReportedFacts(org, serverID, m.reports[store.ReportApproved], store.ReportApproved)
		return effect{}, nil
	}
	return r.ruleAndTell(ctx, actor, org, proposal{outcome: trust.Withdrawn, reviewed: v1.Reviewed{ServerID: serverID}, note: request.Note, reason: request.Reason, apply: apply})
}
