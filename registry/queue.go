package registry

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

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
	// QueueHeld is an approved server that is not allowed for another reason, or
	// not in the way that hosts ask for it.
	QueueHeld QueueKind = "held"
	// QueueNew is a server that was never approved.
	QueueNew QueueKind = "new"
	// QueueWanted is something unknown that hosts asked for.
	QueueWanted QueueKind = "wanted"
)

var queueOrder = []QueueKind{QueueGrown, QueueReported, QueueHeld, QueueNew, QueueWanted}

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
	// reported means that reported facts wait with it.
	reported bool
}

// compareWaiting is the queue's order, in which no two items are equal.
func compareWaiting(a, b waiting) int {
	if order := cmp.Or(cmp.Compare(b.demand.Count, a.demand.Count), slices.Index(queueOrder, a.kind)-slices.Index(queueOrder, b.kind)); order != 0 {
		return order
	}
	if a.kind == QueueWanted {
		return cmp.Compare(a.demand.Subject, b.demand.Subject)
	}
	return cmp.Compare(a.server.Position, b.server.Position)
}

// cursor names the item's place in the order, so that settling the items of one
// page makes the next skip none.
func (w waiting) cursor() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d %s %s", w.demand.Count, w.kind, w.demand.Subject))
}

// placeOf undoes [waiting.cursor], as far as the order needs.
func (r *Registry) placeOf(actor Actor, org, cursor string) (place waiting, err error) {
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	fields := strings.SplitN(string(text), " ", 3)
	if err != nil || len(fields) != 3 {
		return place, errBadCursor
	}
	place.kind, place.demand.Subject = QueueKind(fields[1]), fields[2]
	if place.demand.Count, err = strconv.ParseInt(fields[0], 10, 64); err == nil && place.kind != QueueWanted {
		place.server, err = r.server(actor, curate, org, place.demand.Subject)
	}
	if err != nil {
		return place, errBadCursor
	}
	return place, nil
}

// Queue lists what waits for an organisation's admins, of one kind or of all.
func (r *Registry) Queue(ctx context.Context, actor Actor, org string, kind QueueKind, page Page) (Queue, error) {
	if err := r.enterOrg(actor, curate, org); err != nil {
		return Queue{}, err
	}
	all, err := r.waiting(ctx, org)
	if err != nil {
		return Queue{}, err
	}
	queue := Queue{Counts: map[QueueKind]int{}}
	for _, w := range all {
		queue.Counts[w.kind]++
	}
	all = slices.DeleteFunc(all, func(w waiting) bool { return kind != "" && w.kind != kind })
	if page.Cursor != "" {
		last, err := r.placeOf(actor, org, page.Cursor)
		if err != nil {
			return Queue{}, err
		}
		all = slices.DeleteFunc(all, func(w waiting) bool { return compareWaiting(w, last) <= 0 })
	}
	slices.SortFunc(all, compareWaiting)
	all, queue.NextCursor = trim(all, page, waiting.cursor)
	for _, w := range all {
		item, err := r.detail(ctx, org, w)
		if err != nil {
			return Queue{}, err
		}
		queue.Items = append(queue.Items, item)
	}
	return queue, nil
}

// waiting returns all that waits, in no order.
func (r *Registry) waiting(ctx context.Context, org string) (all []waiting, err error) {
	asked, err := r.demand(ctx, org)
	if err != nil {
		return nil, err
	}
	ids, err := r.store.ServersWithPendingReports(ctx, org)
	if err != nil {
		return nil, err
	}
	reported := map[string]bool{}
	for _, id := range ids {
		reported[id] = true
	}
	now := r.now()
	err = r.view.scan(ctx, now, 0, func(s *state, server *trust.Server) bool {
		if !server.VisibleTo(org) {
			return true
		}
		w := waiting{demand: asked.claim(org, server), server: server, reported: reported[server.ID]}
		if w.kind = s.queueKind(org, w, now); w.kind != "" {
			all = append(all, w)
		}
		return true
	})
	for _, d := range asked.unknown {
		all = append(all, waiting{kind: QueueWanted, demand: d})
	}
	return all, err
}

// queueKind says why a server waits, or "" if it does not.
func (s *state) queueKind(org string, w waiting, now time.Time) QueueKind {
	server, sought := w.server, w.demand.Count > 0 || w.reported
	consent := server.Consent(org)
	// An import can bring thousands of listings that nobody here has a use for.
	if consent == nil && !sought && (server.Delisted || server.Source != "" && server.Source != sourceAdmin) {
		return ""
	}
	switch standing := s.catalog.Standing(org, server, now); {
	case standing.Has(trust.ReasonRevoked):
		return ""
	case standing.Verdict == trust.Allow && w.reported:
		return QueueReported
	case standing.Verdict == trust.Allow && w.demand.Unmet == "", server.Rejection(org) != nil && !w.reported:
		return ""
	case consent == nil && standing.Verdict == trust.Deny && !sought:
		return "" // approving it would change nothing
	case consent == nil:
		return QueueNew
	case standing.Has(trust.ReasonExpanded):
		return QueueGrown
	}
	return QueueHeld
}
