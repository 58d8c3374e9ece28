package review

import (
	"context"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/asked"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// demand is what an organisation's hosts asked for in vain, by subject.
type demand struct {
	servers, unknown map[string]store.Asked
	// stalest is the earliest of the last questions about the unknown subjects.
	stalest time.Time
}

// demand loads an organisation's. What was unknown and is listed now counts for
// its server.
func (r *Reviewer) demand(ctx context.Context, org string) (demand, error) {
	if err := r.asked.Flush(ctx); err != nil {
		return demand{}, err
	}
	now := r.view.Now()
	stored, err := r.store.Asked(ctx, org, now)
	if err != nil {
		return demand{}, err
	}
	all := demand{map[string]store.Asked{}, map[string]store.Asked{}, now}
	err = r.view.Read(now, func(s *view.State) error {
		for _, d := range stored {
			if locator, unknown := asked.LocatorOf(d.Subject); unknown {
				question, _ := locator.Question() // one that cannot be read is unknown
				decision := s.Catalog.Decide(org, question, now)
				if decision.Has(trust.ReasonUnknown) {
					if all.unknown[d.Subject] = d; d.LastAt.Before(all.stalest) {
						all.stalest = d.LastAt
					}
				}
				d.Subject = decision.ServerID
			}
			if server := s.Catalog.Server(d.Subject); server != nil && !answered(d, server.Baseline(org)) {
				all.add(d)
			}
		}
		return nil
	})
	return all, err
}

// answered reports whether an approval came after the last question.
func answered(d store.Asked, baseline *trust.Baseline) bool {
	return baseline != nil && d.LastAt.Before(baseline.At)
}

func (all demand) add(d store.Asked) {
	earlier := all.servers[d.Subject]
	if earlier.LastAt.After(d.LastAt) {
		d, earlier = earlier, d
	}
	d.Count += earlier.Count
	all.servers[d.Subject] = d
}

// claim returns the demand for a server, and drops the unknown subjects that its
// approval has answered. A subject leaves out too much to be decided itself, so
// the server's ways are put in the same words. If hosts go on asking, it is back.
func (all demand) claim(org string, server *trust.Server) store.Asked {
	if baseline := server.Baseline(org); baseline != nil && all.stalest.Before(baseline.At) {
		for _, locator := range server.Locators() {
			question, _ := locator.Question() // a template asks about nothing
			if subject := asked.SubjectOf(question.Wanted()); answered(all.unknown[subject], baseline) {
				delete(all.unknown, subject)
			}
		}
	}
	d := all.servers[server.ID]
	d.Subject = server.ID
	return d
}

// Dismiss takes something wanted out of the queue. Hosts are denied it as before.
func (r *Reviewer) Dismiss(ctx context.Context, actor access.Actor, org string, request v1.DismissalRequest) error {
	if err := r.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return err
	}
	if err := failure.CheckText("note", request.Note, true); err != nil {
		return err
	}
	if err := r.asked.Flush(ctx); err != nil { // the question may be only seconds old
		return err
	}
	subject := asked.SubjectOf(request.Locator)
	locator, _ := asked.LocatorOf(subject)
	return r.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.DismissAsked(ctx, org, subject); err != nil {
			return failure.Missing(err, "item in the queue")
		}
		return trail.Record(tx, r.view.Now(), actor, trail.Act{Org: org, Action: "demand.dismissed", Subject: locator.String(), Note: request.Note}, locator)
	})
}
