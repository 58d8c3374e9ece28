package v1

import (
	"time"

	"github.com/carded-mcp/carded/card"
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
	Items      []Review          `json:"items" doc:"In a brief queue, and for what is only wanted, an item is just the summary."`
	Counts     map[QueueKind]int `json:"counts" doc:"How many items of each kind the whole queue has."`
	NextCursor string            `json:"next_cursor"`
}

// QueueItem is the summary of something that waits. It has either a server or what
// is wanted. It is too little to approve by: that takes a [Review].
type QueueItem struct {
	Kind        QueueKind      `json:"kind,omitempty" enum:"grown,reported,held,new,wanted"`
	Asked       int64          `json:"asked" doc:"How often hosts asked for it and were not allowed."`
	LastAskedAt time.Time      `json:"last_asked_at,omitzero"`
	AskedBy     Users          `json:"asked_by,omitzero" doc:"The devices whose guards were refused it, or that use it without a guard."`
	Dependents  Users          `json:"dependents,omitzero" doc:"The devices that ran it, or have it configured."`
	Unmet       string         `json:"unmet,omitempty" doc:"The code of the reason for which a host was last refused, if the server's own reasons do not show it."`
	Server      *Server        `json:"server,omitempty"`
	Wanted      *trust.Locator `json:"wanted,omitempty" doc:"Without whatever could be a credential."`
	Launch      string         `json:"launch,omitempty" doc:"The command by which hosts start a wanted package, with a placeholder for each value."`
	Unpinned    bool           `json:"unpinned,omitzero" doc:"Hosts name no exact release of the wanted package, so an admin chooses one."`

	Reported        []ReportedFact     `json:"reported,omitempty" doc:"The facts that hosts saw and nobody has reviewed."`
	ReportedChanges card.Changes       `json:"reported_changes,omitempty" doc:"In brief, what those add to the server as it is now."`
	ReviewedTools   []card.ToolSummary `json:"reviewed_tools,omitempty" doc:"The tools that hosts reported and that the latest approval was given with."`
}

// WantedAs names an item that is only wanted, apart from other launches of its package.
func (item QueueItem) WantedAs() trust.Locator {
	if item.Launch != "" {
		return trust.Locator{Command: item.Launch}
	}
	return *item.Wanted
}

// QueueFilter selects from the queue.
type QueueFilter struct {
	// Kind is empty for all kinds.
	Kind QueueKind
	// Brief asks for each item's summary alone, which is much less work than its review.
	Brief bool
}

// WantedRequest lists a package that hosts want, so that it can be approved.
type WantedRequest struct {
	Launch  string `json:"launch" doc:"A queue item's launch or, if it has none, its wanted package."`
	Version string `json:"version,omitempty" doc:"The release to approve, if hosts name no exact one. By default the newest that is approved."`
	Name    string `json:"name,omitempty" doc:"For a package that no server has yet. By default the package's."`
}

// DismissalRequest turns down something unknown that hosts asked for.
type DismissalRequest struct {
	trust.Locator
	Note string `json:"note" doc:"For the audit trail. Only admins see it."`
}
