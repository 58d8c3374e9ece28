package registry

import (
	"context"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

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
		approval, err := r.approve(ctx, actor, org, request)
		if err == nil {
			results[i].Approval = &approval
			continue
		}
		refusal := Explain(err)
		if refusal.Kind == Internal {
			r.log.Error("cannot approve", "error", err)
		}
		results[i].Error = refusal.Message
	}
	return results, r.loadWrite(ctx)
}

func (r *Registry) approve(ctx context.Context, actor Actor, org string, request ApprovalRequest) (approval trust.Approval, err error) {
	if _, err := r.orgServer(actor, org, request.ServerID); err != nil {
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
		// A reported tool that was withheld is shown with no later review, so it is
		// allowed only by an approval that names its id. Until then it waits again.
		reopened := slices.DeleteFunc(withheld(server.Consent(org), earlier), func(f card.Fact) bool {
			return chosen.Contains(f) || request.Tools != nil && !slices.Contains(request.Tools, f.Key)
		})
		content.Signatures = server.Signatures
		grant := trust.NewGrant(content, card.Union(slices.DeleteFunc(earlier, reopened.Contains), chosen), request.Terms)
		for _, name := range request.Tools {
			if !grant.AllowedTools.Names(name) {
				return errorf(Invalid, "what was shown has no tool %s", card.Quote(name))
			}
		}
		tx.SetReportStatus(org, server.ID, chosen, store.ReportApproved)
		tx.SetReportStatus(org, server.ID, reopened, store.ReportPending)
		// What hosts reported and a crawl has found since needs no review of its own.
		tx.ForgetReportedFacts(org, server.ID, content.Facts, store.ReportPending)
		approval, err = r.addReview(tx, actor, server, trust.Approval{Org: org, Outcome: trust.Approved, Terms: request.Terms, Note: request.Note}, grant, chosen)
		return err
	})
	return approval, err
}

// withheld returns those of the facts that are tools which an approval left out.
func withheld(consent *trust.Consent, facts card.Facts) card.Facts {
	if consent == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(facts.Of(card.KindTool)), consent.Grant.Allows)
}
