package v1

import (
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// Review is one thing to review. It has either a server or what is wanted.
type Review struct {
	Kind        QueueKind      `json:"kind,omitempty" enum:"grown,reported,held,new,wanted"`
	Asked       int64          `json:"asked" doc:"How often hosts asked for it and were not allowed."`
	LastAskedAt time.Time      `json:"last_asked_at,omitzero"`
	Unmet       string         `json:"unmet,omitempty" doc:"The code of the reason for which a host was last refused, if the server's own reasons do not show it."`
	Server      *Server        `json:"server,omitempty"`
	Wanted      *trust.Locator `json:"wanted,omitempty" doc:"Without whatever could be a credential."`
	// Reported are the facts that hosts saw and nobody has reviewed.
	Reported        []ReportedFact     `json:"reported,omitempty"`
	ReportedChanges card.Changes       `json:"reported_changes,omitempty" doc:"What the reported facts add to the server as it is now."`
	ReviewedTools   []card.ToolSummary `json:"reviewed_tools,omitempty" doc:"The tools that hosts reported and that the latest approval was given with."`
	Refused         []ReportedFact     `json:"refused,omitempty" doc:"Reported facts that were rejected or withheld, which an approval may still name."`
}

// ReportedFact is a fact with the id by which an approval names it.
type ReportedFact struct {
	ID card.Fingerprint `json:"id"`
	card.Fact
}

// Shown returns what approving or rejecting the item is bound to.
func (item Review) Shown() Reviewed {
	shown := Reviewed{ServerID: item.Server.ID, Digest: item.Server.Digest}
	for _, fact := range item.Reported {
		shown.Reported = append(shown.Reported, fact.ID)
	}
	return shown
}
