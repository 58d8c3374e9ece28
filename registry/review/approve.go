package review

import (
	"context"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Approve makes a server's current version the organisation's baseline. It refuses
// unless what was reviewed still holds.
func (r *Reviewer) Approve(ctx context.Context, actor access.Actor, org string, request v1.ApprovalRequest) (v1.RulingResult, error) {
	return r.ruleAndTell(ctx, actor, org, r.approval(request))
}

// ApproveAll approves each of several servers on its own, so that one which has
// changed since it was shown holds up no other.
func (r *Reviewer) ApproveAll(ctx context.Context, actor access.Actor, org string, requests []v1.ApprovalRequest) ([]v1.ApprovalResult, error) {
	if err := r.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return nil, err
	}
	if len(requests) > v1.MaxBulkApprovals {
		return nil, failure.New(failure.Invalid, "at most %d servers can be approved at once", v1.MaxBulkApprovals)
	}
	results := make([]v1.ApprovalResult, len(requests))
	var given []*v1.RulingResult
	for i, request := range requests {
		results[i].ServerID = request.ServerID
		approval, err := r.rule(ctx, actor, org, r.approval(request))
		if err == nil {
			results[i].Approval, given = &approval, append(given, &approval)
			continue
		}
		explained := failure.Explain(err)
		if explained.Kind == failure.Internal {
			r.log.Error("cannot approve", "error", err)
		}
		results[i].Error = explained.Message
	}
	return results, r.tell(ctx, given...)
}

func (r *Reviewer) approval(request v1.ApprovalRequest) proposal {
	apply := func(tx *store.Tx, m *material) (effect, error) {
		now := r.view.Now()
		d, err := m.requested(request, now)
		if err != nil {
			return effect{}, err
		}
		tx.SetReportStatus(m.org, m.server.ID, d.named, store.ReportApproved)
		tx.SetReportStatus(m.org, m.server.ID, d.reopened, store.ReportPending)
		// What hosts reported and a crawl has found since needs no review of its own.
		tx.ForgetReportedFacts(m.org, m.server.ID, m.surface.Facts, store.ReportPending)
		return effect{coverage: d.coverage, reported: d.named, remarks: d.remarks(now)}, nil
	}
	return proposal{outcome: trust.Approved, reviewed: request.Reviewed, terms: request.Terms, note: request.Note, apply: apply}
}
