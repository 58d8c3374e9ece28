package v1

import (
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// Reviewed names the review that a ruling answers. The registry refuses the ruling,
// with 409, unless all of it still holds.
type Reviewed struct {
	ServerID string           `json:"server_id"`
	Digest   card.Fingerprint `json:"digest" doc:"The digest that was reviewed. It must still be the current one."`
	// Reported are in addition to the reported facts that were approved before.
	Reported   []card.Fingerprint `json:"reported,omitempty" doc:"The ids of the facts, reported by hosts, that were reviewed too."`
	LastRuling string             `json:"last_ruling,omitempty" doc:"The id of the last approval, rejection or withdrawal that the review showed, or none. Without it, this ruling may undo one that its sender never saw."`
}

// NoRuling is the [Reviewed.LastRuling] of a server on which nobody has ruled.
const NoRuling = "none"

// ApprovalRequest approves what was reviewed. Its terms are taken as they are given.
type ApprovalRequest struct {
	Reviewed
	trust.Terms
	Note string `json:"note,omitempty" doc:"For the audit trail. Only admins see it."`
}

// TakeUp adds one of a review's refused facts to the approval. If that is a tool,
// and only some tools are approved, it joins them. It does not if that would let in
// other forms of its name: the admin must then choose the tool.
func (r *ApprovalRequest) TakeUp(fact ReportedFact) {
	r.Reported = append(slices.Clip(r.Reported), fact.ID)
	if fact.Kind == card.KindTool && !fact.SharesName && r.Tools != nil && !slices.Contains(r.Tools, fact.Key) {
		r.Tools = append(slices.Clip(r.Tools), fact.Key)
	}
}

// RejectionRequest turns down what was reviewed. It needs a note or a reason.
type RejectionRequest struct {
	Reviewed
	Note   string `json:"note,omitempty" doc:"For the audit trail. Only admins see it."`
	Reason string `json:"reason,omitempty" doc:"Hosts see it."`
}

// WithdrawalRequest takes an approval back. It needs a note or a reason.
type WithdrawalRequest struct {
	Note   string `json:"note,omitempty" doc:"For the audit trail. Only admins see it."`
	Reason string `json:"reason,omitempty" doc:"Hosts see it."`
}

// RetirementRequest ends the approval of one release.
type RetirementRequest struct {
	Version string    `json:"version" doc:"The release's version or package URL. Of a digest or commit, the first 12 hex digits will do."`
	At      time.Time `json:"at,omitzero" doc:"When the approval ends. By default now."`
	Note    string    `json:"note,omitempty" doc:"For the audit trail. Only admins see it."`
	Reason  string    `json:"reason,omitempty" doc:"Hosts see it."`
}

// RulingResult is a recorded ruling, with what follows from it. A front end says
// what Hosts does, since an approval alone need not allow anyone.
type RulingResult struct {
	trust.Ruling
	Name     string `json:"name" doc:"The server's name."`
	Repeated bool   `json:"repeated,omitzero" doc:"The same ruling had been recorded already, so nothing was done again."`
	// Decision and Reasons are about the server as a whole, as in [Server].
	Decision trust.Verdict  `json:"decision" enum:"allow,review,deny"`
	Reasons  []trust.Reason `json:"reasons"`
	Hosts    HostDecisions  `json:"hosts" doc:"What hosts get now."`
	Remarks  []string       `json:"remarks,omitempty" doc:"What an admin might not expect, such as terms that were carried over."`
}

// MaxBulkApprovals is the most servers that one request may approve.
const MaxBulkApprovals = 1000

// BulkApprovalRequest approves several servers, each as it was reviewed.
type BulkApprovalRequest struct {
	Approvals []ApprovalRequest `json:"approvals"`
}

// BulkApprovalResult has an outcome for each approval, in order.
type BulkApprovalResult struct {
	Results []ApprovalResult `json:"results"`
}

// ApprovalResult is the outcome for one server of many.
type ApprovalResult struct {
	ServerID string        `json:"server_id"`
	Approval *RulingResult `json:"approval,omitempty"`
	Error    string        `json:"error,omitempty" doc:"Why there is no approval."`
}

// RulingList is a page of rulings, newest first.
type RulingList struct {
	Rulings    []trust.Ruling `json:"approvals"`
	NextCursor string         `json:"next_cursor"`
}
