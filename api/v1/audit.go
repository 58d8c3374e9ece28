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
	About   string         `json:"about" doc:"What was acted on, as people know it."`
	Note    string         `json:"note,omitempty"`
	Detail  jsontext.Value `json:"detail,omitzero"`
}

// AuditFilter selects entries. Its zero value selects all.
type AuditFilter struct {
	Action  string    `query:"action" doc:"An action such as approval.granted, or the part before its dot."`
	Actor   string    `query:"actor" doc:"The whole name of who acted, in any letter case."`
	Who     string    `query:"who" doc:"Any part of that name."`
	Subject string    `query:"subject" doc:"The id of what was acted on. A server's also selects its revocations."`
	About   string    `query:"about" doc:"The same, or any part of a name, an address or a package, in any letter case."`
	Since   time.Time `query:"since"`
	Until   time.Time `query:"until" doc:"The first moment that is left out."`
}

// AuditList is a page of the audit trail, newest first.
type AuditList struct {
	Entries    []AuditEntry `json:"entries"`
	NextCursor string       `json:"next_cursor"`
}
