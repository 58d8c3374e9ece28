package v1

import (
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

// Queue is a page of what waits, most wanted first.
type Queue struct {
	Items      []Review          `json:"items"`
	Counts     map[QueueKind]int `json:"counts" doc:"How many items of each kind the whole queue has."`
	NextCursor string            `json:"next_cursor"`
}

// DismissalRequest turns down something unknown that hosts asked for.
type DismissalRequest struct {
	trust.Locator
	Note string `json:"note"`
}
