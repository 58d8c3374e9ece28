package review

import (
	"context"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Approve makes a server's current version the organisation's baseline. It
// refuses if that is no longer the version that the actor saw.
func (r *Reviewer) Approve(ctx context.Context, actor access.Actor, org string, request v1.ApprovalRequest) (trust.Ruling, error) {
	approval, err := r.approve(ctx, actor, org, request)
	if err != nil {
		return approval, err
	}
	return approval, r.view.LoadWrite(ctx)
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
	for i, request := range requests {
		results[i].ServerID = request.ServerID
		approval, err := r.approve(ctx, actor, org, request)
		if err == nil {
			results[i].Approval = &approval
			continue
		}
		refusal := failure.Explain(err)
		if refusal.Kind == failure.Internal {
			r.log.Error("cannot approve", "error", err)
		}
		results[i].Error = refusal.Message
	}
	return results, r.view.LoadWrite(ctx)
}

func (r *Reviewer) approve(ctx context.Context, actor access.Actor, org string, request v1.ApprovalRequest) (approval trust.Ruling, err error) {
	if _, err := r.gate.CuratedServer(actor, org, request.ServerID); err != nil {
		return approval, err
	}
	if err := request.Check(r.view.Now()); err != nil {
		return approval, failure.BadInput(err)
	}
	if err := failure.CheckText("note", request.Note, false); err != nil {
		return approval, err
	}
	err = r.store.Write(ctx, func(tx *store.Tx) error {
		server, chosen, err := lockShown(ctx, tx, org, request.Reviewed)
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
		// A reported tool that was withheld is shown with no later review, so it is
		// allowed only by an approval that names its id. Until then it waits again.
		reopened := slices.DeleteFunc(withheld(server.Baseline(org), earlier), func(f card.Fact) bool {
			return chosen.Contains(f) || request.Tools != nil && !slices.Contains(request.Tools, f.Key)
		})
		content.Signatures = server.Signatures
		coverage := trust.NewCoverage(content, card.Union(slices.DeleteFunc(earlier, reopened.Contains), chosen), request.Terms)
		for _, name := range request.Tools {
			if !coverage.AllowedTools.Names(name) {
				return failure.New(failure.Invalid, "what was shown has no tool %s", card.Quote(name))
			}
		}
		tx.SetReportStatus(org, server.ID, chosen, store.ReportApproved)
		tx.SetReportStatus(org, server.ID, reopened, store.ReportPending)
		// What hosts reported and a crawl has found since needs no review of its own.
		tx.ForgetReportedFacts(org, server.ID, content.Facts, store.ReportPending)
		approval, err = addRuling(tx, r.view.Now(), actor, server, trust.Ruling{Org: org, Outcome: trust.Approved, Terms: request.Terms, Note: request.Note}, coverage, chosen)
		return err
	})
	return approval, err
}

// withheld returns those of the facts that are tools which an approval left out.
func withheld(baseline *trust.Baseline, facts card.Facts) card.Facts {
	if baseline == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(facts.Of(card.KindTool)), baseline.Coverage.Allows)
}
