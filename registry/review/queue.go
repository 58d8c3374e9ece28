package review

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

var queueOrder = []v1.QueueKind{v1.QueueGrown, v1.QueueReported, v1.QueueHeld, v1.QueueNew, v1.QueueWanted}

// waiting is a queue item before its details are loaded.
type waiting struct {
	kind   v1.QueueKind
	demand store.Asked
	server *trust.Server
	// reported means that reported facts wait with it.
	reported bool
}

// compareWaiting is the queue's order, in which no two items are equal.
func compareWaiting(a, b waiting) int {
	if order := cmp.Or(cmp.Compare(b.demand.Count, a.demand.Count), slices.Index(queueOrder, a.kind)-slices.Index(queueOrder, b.kind)); order != 0 {
		return order
	}
	if a.kind == v1.QueueWanted {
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
func (r *Reviewer) placeOf(actor access.Actor, org, cursor string) (place waiting, err error) {
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	fields := strings.SplitN(string(text), " ", 3)
	if err != nil || len(fields) != 3 {
		return place, paging.ErrBadCursor
	}
	place.kind, place.demand.Subject = v1.QueueKind(fields[1]), fields[2]
	if place.demand.Count, err = strconv.ParseInt(fields[0], 10, 64); err == nil && place.kind != v1.QueueWanted {
		place.server, err = r.gate.Server(actor, access.Curate, org, place.demand.Subject)
	}
	if err != nil {
		return place, paging.ErrBadCursor
	}
	return place, nil
}

// Queue lists what waits for an organisation's admins, of one kind or of all.
func (r *Reviewer) Queue(ctx context.Context, actor access.Actor, org string, kind v1.QueueKind, page paging.Page) (v1.Queue, error) {
	if err := r.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return v1.Queue{}, err
	}
	all, err := r.waiting(ctx, org)
	if err != nil {
		return v1.Queue{}, err
	}
	queue := v1.Queue{Counts: map[v1.QueueKind]int{}}
	for _, w := range all {
		queue.Counts[w.kind]++
	}
	all = slices.DeleteFunc(all, func(w waiting) bool { return kind != "" && w.kind != kind })
	if page.Cursor != "" {
		last, err := r.placeOf(actor, org, page.Cursor)
		if err != nil {
			return v1.Queue{}, err
		}
		all = slices.DeleteFunc(all, func(w waiting) bool { return compareWaiting(w, last) <= 0 })
	}
	slices.SortFunc(all, compareWaiting)
	all, queue.NextCursor = paging.Trim(all, page, waiting.cursor)
	for _, w := range all {
		item, err := r.detail(ctx, org, w)
		if err != nil {
			return v1.Queue{}, err
		}
		queue.Items = append(queue.Items, item)
	}
	return queue, nil
}

// waiting returns all that waits, in no order.
func (r *Reviewer) waiting(ctx context.Context, org string) (all []waiting, err error) {
	counts, err := r.demand(ctx, org)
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
	now := r.view.Now()
	err = r.view.Scan(ctx, now, 0, func(s *view.State, server *trust.Server) bool {
		if !server.VisibleTo(org) {
			return true
		}
		w := waiting{demand: counts.claim(org, server), server: server, reported: reported[server.ID]}
		if w.kind = queueKind(s, org, w, now); w.kind != "" {
			all = append(all, w)
		}
		return true
	})
	for _, d := range counts.unknown {
		all = append(all, waiting{kind: v1.QueueWanted, demand: d})
	}
	return all, err
}

// queueKind says why a server waits, or "" if it does not.
func queueKind(s *view.State, org string, w waiting, now time.Time) v1.QueueKind {
	server, sought := w.server, w.demand.Count > 0 || w.reported
	baseline := server.Baseline(org)
	// An import can bring thousands of listings that nobody here has a use for.
	if baseline == nil && !sought && (server.Delisted || server.Source != "" && server.Source != trust.SourceAdmin) {
		return ""
	}
	switch decision := s.Catalog.DecideServer(org, server, now); {
	case decision.Has(trust.ReasonRevoked):
		return ""
	case decision.Verdict == trust.Allow && w.reported:
		return v1.QueueReported
	case decision.Verdict == trust.Allow && w.demand.Unmet == "", server.Rejection(org) != nil && !w.reported:
		return ""
	case baseline == nil && decision.Verdict == trust.Deny && !sought:
		return "" // approving it would change nothing
	case baseline == nil:
		return v1.QueueNew
	case decision.Has(trust.ReasonExpanded):
		return v1.QueueGrown
	}
	return v1.QueueHeld
}
