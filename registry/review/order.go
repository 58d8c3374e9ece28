package review

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

var queueOrder = []v1.QueueKind{v1.QueueGrown, v1.QueueReported, v1.QueueHeld, v1.QueueNew, v1.QueueWanted}

// waiting is a queue item before its details are loaded.
type waiting struct {
	kind   v1.QueueKind
	asked  store.Asked
	server *trust.Server
	// reported means that reported facts wait with it.
	reported bool
}

// compareWaiting is the queue's order, in which no two items are equal.
func compareWaiting(a, b waiting) int {
	if order := cmp.Or(cmp.Compare(b.asked.Count, a.asked.Count), slices.Index(queueOrder, a.kind)-slices.Index(queueOrder, b.kind)); order != 0 {
		return order
	}
	if a.kind == v1.QueueWanted {
		return cmp.Compare(a.asked.Subject, b.asked.Subject)
	}
	return cmp.Compare(a.server.Position, b.server.Position)
}

// cursor names the item's place in the order, so that settling the items of one
// page makes the next skip none.
func (w waiting) cursor() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d %s %s", w.asked.Count, w.kind, w.asked.Subject))
}

// placeOf undoes [waiting.cursor], as far as the order needs.
func (r *Reviewer) placeOf(actor access.Actor, org, cursor string) (place waiting, err error) {
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	fields := strings.SplitN(string(text), " ", 3)
	if err != nil || len(fields) != 3 {
		return place, paging.ErrBadCursor
	}
	place.kind, place.asked.Subject = v1.QueueKind(fields[1]), fields[2]
	if place.asked.Count, err = strconv.ParseInt(fields[0], 10, 64); err == nil && place.kind != v1.QueueWanted {
		place.server, err = r.gate.Server(actor, access.Curate, org, place.asked.Subject)
	}
	if err != nil {
		return place, paging.ErrBadCursor
	}
	return place, nil
}
