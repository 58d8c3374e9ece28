package v1

import (
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// Reviewed names exactly what an admin looked at.
type Reviewed struct {
	ServerID string           `json:"server_id"`
	Digest   card.Fingerprint `json:"digest" doc:"The digest that was reviewed. It must still be the current one."`
	// Reported are in addition to the reported facts that were approved before.
	Reported []card.Fingerprint `json:"reported,omitempty" doc:"The ids of the facts, reported by hosts, that were reviewed too."`
}

// ApprovalRequest is consent to the version of a server that was shown.
type ApprovalRequest struct {
	Reviewed
	trust.Terms
	Note string `json:"note,omitempty"`
}

// RejectionRequest turns down the version of a server that was shown.
type RejectionRequest struct {
	Reviewed
	Note string `json:"note" doc:"Why. Hosts see it."`
}

// WithdrawalRequest says why something is done.
type WithdrawalRequest struct {
	Note string `json:"note"`
}

// MaxBulkApprovals is the most servers that one request may approve.
const MaxBulkApprovals = 1000

// BulkApprovalRequest approves several servers, each as it was shown.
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
	Approval *trust.Ruling `json:"approval,omitempty"`
	// Error says why there is no approval.
	Error string `json:"error,omitempty"`
}

// RulingList is a page of approvals, rejections and withdrawals, newest first.
type RulingList struct {
	Rulings    []trust.Ruling `json:"approvals"`
	NextCursor string         `json:"next_cursor"`
}
