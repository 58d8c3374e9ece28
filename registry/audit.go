package registry

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/store"
)

// AuditEntry records one act.
type AuditEntry = store.AuditEntry

// AuditFilter selects entries of the audit trail.
type AuditFilter = store.AuditFilter

// act is something to record in the audit trail.
type act struct {
	org, action, subject, note string
}

// record appends an act to the audit trail, with a detail that shows what was done.
func record[Detail any](r *Registry, tx *store.Tx, actor Actor, a act, detail Detail) error {
	encoded, err := marshal(detail)
	tx.Audit(AuditEntry{
		ID: newID("aud"), At: r.now(), Org: a.org, Actor: actor.Name, TokenID: actor.TokenID,
		Action: a.action, Subject: a.subject, Note: a.note, Detail: encoded,
	})
	return err
}

func marshal[T any](value T) ([]byte, error) {
	return json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// AuditList is a page of the audit trail, newest first.
type AuditList struct {
	Entries    []AuditEntry `json:"entries"`
	NextCursor string       `json:"next_cursor"`
}

// Audit lists what was done in the filter's organisation or, with none, anywhere.
func (r *Registry) Audit(ctx context.Context, actor Actor, filter AuditFilter, page Page) (list AuditList, err error) {
	if err := r.enter(actor, curate, filter.Org); err != nil {
		return list, err
	}
	if err := errors.Join(page.checkCursor("aud"), checkNote("the filter", filter.Action+filter.Actor+filter.Subject, false)); err != nil {
		return list, err
	}
	entries, err := r.store.AuditEntries(ctx, filter, page.Cursor, page.size()+1)
	list.Entries, list.NextCursor = trim(entries, page, func(e AuditEntry) string { return e.ID })
	return list, err
}
