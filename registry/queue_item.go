package registry

import (
	"context"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// QueueItem is one thing to review. It has either a server or what is wanted.
type QueueItem struct {
	Kind        QueueKind  `json:"kind,omitempty" enum:"grown,reported,held,new,wanted"`
	Asked       int64      `json:"asked" doc:"How often hosts asked for it and were not allowed."`
	LastAskedAt time.Time  `json:"last_asked_at,omitzero"`
	Unmet       string     `json:"unmet,omitempty" doc:"The code of the reason for which a host was last refused, if the server's own reasons do not show it."`
	Server      *Server    `json:"server,omitempty"`
	Wanted      *trust.Way `json:"wanted,omitempty" doc:"Without whatever could be a credential."`
	// Reported are the facts that hosts saw and nobody has reviewed.
	Reported        []ReportedFact `json:"reported,omitempty"`
	ReportedChanges card.Changes   `json:"reported_changes,omitempty" doc:"What the reported facts add to the server as it is now."`
	// ReviewedTools are not among the server's own, and an approval's tools may name them.
	ReviewedTools []card.ToolSummary `json:"reviewed_tools,omitempty" doc:"The tools that hosts reported and that the latest approval was given with."`
	// Refused are no part of [QueueItem.Shown].
	Refused []ReportedFact `json:"refused,omitempty" doc:"Reported facts that were rejected or withheld, which an approval may still name. The queue leaves them out."`
}

// ReportedFact is a fact with the id by which an approval names it.
type ReportedFact struct {
	ID card.Fingerprint `json:"id"`
	card.Fact
}

func withIDs(facts card.Facts) (all []ReportedFact) {
	for _, fact := range facts {
		all = append(all, ReportedFact{fact.ID(), fact})
	}
	return all
}

// Shown returns what approving or rejecting the item is bound to. The item must
// have a server.
func (item QueueItem) Shown() Shown {
	shown := Shown{ServerID: item.Server.ID, Digest: item.Server.Digest}
	for _, fact := range item.Reported {
		shown.Reported = append(shown.Reported, fact.ID)
	}
	return shown
}

// Review returns a server with all that an approval of it would be bound to,
// whether or not it is in the queue.
func (r *Registry) Review(ctx context.Context, actor Actor, org, serverID string) (QueueItem, error) {
	server, err := r.orgServer(actor, org, serverID)
	if err != nil {
		return QueueItem{}, err
	}
	asked, err := r.demand(ctx, org)
	if err != nil {
		return QueueItem{}, err
	}
	w := waiting{demand: asked.claim(org, server), server: server, reported: true}
	item, err := r.detail(ctx, org, w)
	if err != nil {
		return QueueItem{}, err
	}
	if item.Refused, err = r.refused(ctx, org, server); err != nil {
		return QueueItem{}, err
	}
	w.reported = len(item.Reported) > 0
	err = r.view.read(r.now(), func(s *state) error {
		item.Kind = s.queueKind(org, w, r.now())
		return nil
	})
	return item, err
}

func (r *Registry) refused(ctx context.Context, org string, server *trust.Server) ([]ReportedFact, error) {
	rejected, err := r.store.ReportedFacts(ctx, org, server.ID, store.ReportRejected)
	if err != nil {
		return nil, err
	}
	approved, err := r.store.ReportedFacts(ctx, org, server.ID, store.ReportApproved)
	return withIDs(card.Union(rejected, withheld(server.Consent(org), approved))), err
}

func (r *Registry) detail(ctx context.Context, org string, w waiting) (QueueItem, error) {
	item := QueueItem{Kind: w.kind, Asked: w.demand.Count, LastAskedAt: w.demand.LastAt}
	if w.server == nil {
		way, _ := wayOf(w.demand.Subject)
		item.Wanted = &way
		return item, nil
	}
	err := r.view.read(r.now(), func(s *state) error {
		item.Server = new(s.describe(w.server, org, r.now()))
		return nil
	})
	if err != nil {
		return item, err
	}
	if consent := w.server.Consent(org); consent != nil {
		item.ReviewedTools = consent.Grant.Reported
	}
	if item.Server.Decision == trust.Allow {
		item.Unmet = w.demand.Unmet
	}
	if !w.reported {
		return item, nil
	}
	pending, err := r.store.ReportedFacts(ctx, org, w.server.ID, store.ReportPending)
	if err != nil || len(pending) == 0 {
		return item, err
	}
	approved, err := r.store.ReportedFacts(ctx, org, w.server.ID, store.ReportApproved)
	if err != nil {
		return item, err
	}
	_, content, err := r.store.Version(ctx, w.server.ID, w.server.Number)
	known := card.Union(content.Facts, approved)
	item.Reported = withIDs(pending)
	item.ReportedChanges = card.Diff(card.Server{Facts: known}, card.Server{Facts: card.Union(known, pending)})
	return item, err
}
