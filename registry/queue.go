package registry

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// QueueKind says why something waits for an admin.
type QueueKind string

// The kinds, in the order in which equally wanted items are listed.
const (
	// QueueGrown is an approved server that has grown.
	QueueGrown QueueKind = "grown"
	// QueueReported is an approved server of which hosts have seen more.
	QueueReported QueueKind = "reported"
	// QueueHeld is an approved server that is not allowed for another reason.
	QueueHeld QueueKind = "held"
	// QueueNew is a server that was never approved.
	QueueNew QueueKind = "new"
	// QueueWanted is something unknown that hosts asked for.
	QueueWanted QueueKind = "wanted"
)

var queueOrder = []QueueKind{QueueGrown, QueueReported, QueueHeld, QueueNew, QueueWanted}

// QueueItem is one thing to review. It has either a server or what is wanted.
type QueueItem struct {
	Kind        QueueKind  `json:"kind,omitempty" enum:"grown,reported,held,new,wanted"`
	Asked       int64      `json:"asked" doc:"How often hosts asked for it and were not allowed."`
	LastAskedAt time.Time  `json:"last_asked_at,omitzero"`
	Server      *Server    `json:"server,omitempty"`
	Wanted      *trust.Way `json:"wanted,omitempty" doc:"Without whatever could be a credential."`
	// Reported are the facts that hosts saw and nobody has reviewed.
	Reported        []ReportedFact `json:"reported,omitempty"`
	ReportedChanges card.Changes   `json:"reported_changes,omitempty" doc:"What the reported facts add to the server as it is now."`
}

// ReportedFact is a fact with the id by which an approval names it.
type ReportedFact struct {
	ID card.Fingerprint `json:"id"`
	card.Fact
}

// Shown returns what approving or rejecting the item is bound to.
func (item QueueItem) Shown() Shown {
	shown := Shown{ServerID: item.Server.ID, Digest: item.Server.Digest}
	for _, fact := range item.Reported {
		shown.Reported = append(shown.Reported, fact.ID)
	}
	return shown
}

// Queue is a page of what waits, most wanted first.
type Queue struct {
	Items      []QueueItem       `json:"items"`
	Counts     map[QueueKind]int `json:"counts" doc:"How many items of each kind the whole queue has."`
	NextCursor string            `json:"next_cursor"`
}

// waiting is a queue item before its details are loaded.
type waiting struct {
	kind   QueueKind
	demand store.Demand
	server *trust.Server
}

// Queue lists what waits for an organisation's admins, of one kind or of all.
func (r *Registry) Queue(ctx context.Context, actor Actor, org string, kind QueueKind, page Page) (Queue, error) {
	if err := r.enterOrg(actor, curate, org); err != nil {
		return Queue{}, err
	}
	skip, err := page.number(0)
	if err != nil {
		return Queue{}, err
	}
	all, reported, err := r.waiting(ctx, org)
	if err != nil {
		return Queue{}, err
	}
	queue := Queue{Counts: map[QueueKind]int{}}
	for _, w := range all {
		queue.Counts[w.kind]++
	}
	all = slices.DeleteFunc(all, func(w waiting) bool { return kind != "" && w.kind != kind })
	slices.SortStableFunc(all, func(a, b waiting) int {
		return cmp.Or(cmp.Compare(b.demand.Count, a.demand.Count), slices.Index(queueOrder, a.kind)-slices.Index(queueOrder, b.kind))
	})
	all, queue.NextCursor = trim(all[min(skip, len(all)):], page, func(waiting) string { return strconv.Itoa(skip + page.size()) })
	for _, w := range all {
		item, err := r.detail(ctx, org, w, w.server != nil && reported[w.server.ID])
		if err != nil {
			return Queue{}, err
		}
		queue.Items = append(queue.Items, item)
	}
	return queue, nil
}

// waiting returns all that waits, and the servers about which reports do.
func (r *Registry) waiting(ctx context.Context, org string) (all []waiting, reported map[string]bool, err error) {
	if err := r.flushUsage(ctx); err != nil {
		return nil, nil, err
	}
	asked, err := r.store.Demand(ctx, org)
	if err != nil {
		return nil, nil, err
	}
	ids, err := r.store.ServersWithPendingReports(ctx, org)
	if err != nil {
		return nil, nil, err
	}
	reported = map[string]bool{}
	for _, id := range ids {
		reported[id] = true
	}

	now, demand := r.now(), map[string]store.Demand{}
	err = r.view.read(now, func(s *state) error {
		for _, d := range asked {
			if way, unknown := wayOf(d.Subject); unknown {
				// It may have been added since, and then its demand goes to the server.
				question, _ := way.Question()
				decision := s.catalog.Decide(org, question, now)
				if decision.Has(trust.ReasonUnknown) {
					all = append(all, waiting{kind: QueueWanted, demand: d})
				}
				d.Subject = decision.ServerID
			}
			d.Count += demand[d.Subject].Count
			demand[d.Subject] = d
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	err = r.view.scan(ctx, now, 0, func(s *state, server *trust.Server) bool {
		if kind := s.queueKind(org, server, demand[server.ID].Count > 0, reported[server.ID], now); kind != "" {
			all = append(all, waiting{kind, demand[server.ID], server})
		}
		return true
	})
	return all, reported, err
}

// queueKind says why a server waits, or "" if it does not.
func (s *state) queueKind(org string, server *trust.Server, asked, reported bool, now time.Time) QueueKind {
	consent := server.Consent(org)
	// An import can bring thousands of listings that nobody here has a use for.
	unsought := consent == nil && !asked && !reported && (server.Delisted || server.Source != "" && server.Source != sourceAdmin)
	if !server.VisibleTo(org) || unsought {
		return ""
	}
	standing := s.catalog.Standing(org, server, now)
	settled := standing.Verdict == trust.Allow || server.Rejection(org) != nil
	switch {
	case standing.Has(trust.ReasonRevoked), settled && !reported:
		return ""
	case settled:
		return QueueReported
	case consent == nil && standing.Verdict == trust.Deny && !asked:
		return "" // approving it would change nothing
	case consent == nil:
		return QueueNew
	case standing.Has(trust.ReasonExpanded):
		return QueueGrown
	}
	return QueueHeld
}

// Review returns a server with all that an approval of it would be bound to,
// whether or not it is in the queue.
func (r *Registry) Review(ctx context.Context, actor Actor, org, serverID string) (QueueItem, error) {
	server, err := r.orgServer(actor, curate, org, serverID)
	if err != nil {
		return QueueItem{}, err
	}
	item, err := r.detail(ctx, org, waiting{server: server}, true)
	if err != nil {
		return item, err
	}
	err = r.view.read(r.now(), func(s *state) error {
		item.Kind = s.queueKind(org, server, true, len(item.Reported) > 0, r.now())
		return nil
	})
	return item, err
}

func (r *Registry) detail(ctx context.Context, org string, w waiting, withReports bool) (QueueItem, error) {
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
	if err != nil || !withReports {
		return item, err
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
	for _, fact := range pending {
		item.Reported = append(item.Reported, ReportedFact{fact.ID(), fact})
	}
	known := card.Union(content.Facts, approved)
	item.ReportedChanges = card.Diff(card.Server{Facts: known}, card.Server{Facts: card.Union(known, pending)})
	return item, err
}

// DismissalRequest turns down something unknown that hosts asked for.
type DismissalRequest struct {
	trust.Way
	Note string `json:"note"`
}

// Dismiss takes something wanted out of the queue. Hosts are denied it as before.
func (r *Registry) Dismiss(ctx context.Context, actor Actor, org string, request DismissalRequest) error {
	if err := r.enterOrg(actor, curate, org); err != nil {
		return err
	}
	if err := checkNote("note", request.Note, true); err != nil {
		return err
	}
	return r.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.DismissDemand(ctx, org, subjectOf(request.Way)); err != nil {
			return missing(err, "item in the queue")
		}
		return record(r, tx, actor, act{org, "demand.dismissed", request.String(), request.Note}, request.Way)
	})
}
