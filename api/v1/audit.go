package v1

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// AuditEntry records one act: who did what to which thing, when and why.
type AuditEntry struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// Org is empty for an act on the instance.
	Org     string `json:"org,omitempty"`
	Actor   string `json:"actor"`
	TokenID string `json:"token_id,omitempty"`
	Action  string `json:"action"`
	// Subject is the id or name of what was acted on.
	Subject string         `json:"subject"`
	Note    string         `json:"note,omitempty"`
	Detail  jsontext.Value `json:"detail,omitzero"`
}

// AuditFilter selects entries. Its zero value selects all.
type AuditFilter struct {
	// Org also selects the revocations that hold for every organisation.
	Org string
	// Action is a whole action, or the part before its dot.
	Action         string
	Actor, Subject string
	Since, Until   time.Time
}

// AuditList is a page of the audit trail, newest first.
type AuditList struct {
	Entries    []AuditEntry `json:"entries"`
	NextCursor string       `json:"next_cursor"`
}
