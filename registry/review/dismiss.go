package review

import (
	"context"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/asked"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/store"
)

// Dismiss takes something wanted out of the queue: one launch or, for a package, all of
// its launches. Hosts are denied it as before.
func (r *Reviewer) Dismiss(ctx context.Context, actor access.Actor, org string, request v1.DismissalRequest) error {
	if err := r.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return err
	}
	if err := failure.CheckText("note", request.Note, true); err != nil {
		return err
	}
	tally, err := r.asked.All(ctx, org) // which also stores a question that is only seconds old
	if err != nil {
		return err
	}
	subject := asked.SubjectOf(request.Concealed())
	locator, _ := asked.LocatorOf(subject)
	subjects := []string{subject}
	for count := range tally.Unknown() {
		if wanted, shape := asked.Wanted(count.Subject); shape != "" && wanted == locator {
			subjects = append(subjects, count.Subject)
		}
	}
	return r.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.DismissAsked(ctx, org, subjects); err != nil {
			return failure.Missing(err, "item in the queue")
		}
		return trail.Record(tx, r.view.Now(), actor, trail.Act{Org: org, Action: trail.Dismissed, Subject: locator.String(), Note: request.Note}, locator)
	})
}
