// Package trail keeps the audit trail: who did what, when and why.
package trail

import (
	"cmp"
	"context"
	"time"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Act is something to record.
type Act struct {
	Org, Action, Subject, Note string
}

// Record appends an act in the transaction that does it, with a detail that shows
// what was done.
func Record[Detail any](tx *store.Tx, at time.Time, actor access.Actor, act Act, detail Detail) error {
	encoded, err := jsonout.Marshal(detail)
	tx.Audit(store.AuditEntry{
		ID: ids.New("aud"), At: at, Org: act.Org, Actor: actor.Name, TokenID: actor.TokenID,
		Action: act.Action, Subject: act.Subject, Note: act.Note, Detail: encoded,
	})
	return err
}

// Trail reads what was recorded.
type Trail struct {
	store *store.Store
	view  *view.View
	gate  *access.Gate
}

// New returns the trail in a database.
func New(db *store.Store, v *view.View, gate *access.Gate) *Trail { return &Trail{db, v, gate} }

// List lists what was done in an organisation, with the revocations that hold for all. With
// an empty org it lists what was done anywhere.
func (t *Trail) List(ctx context.Context, actor access.Actor, org string, filter v1.AuditFilter, page paging.Page) (v1.AuditList, error) {
	selection, err := t.selection(ctx, actor, org, filter)
	if err = cmp.Or(err, page.CheckCursor("aud")); err != nil {
		return v1.AuditList{}, err
	}
	return t.list(ctx, actor, selection, page)
}

func (t *Trail) list(ctx context.Context, actor access.Actor, selection store.AuditFilter, page paging.Page) (list v1.AuditList, err error) {
	entries, err := t.store.AuditEntries(ctx, selection, page.Cursor, page.Size()+1)
	if err != nil {
		return list, err
	}
	list.Entries, list.NextCursor = paging.Trim(paging.Map(entries, entryOf), page, func(e v1.AuditEntry) string { return e.ID })
	list.Entries, err = t.shownTo(ctx, actor, list.Entries)
	return list, err
}

// Dismissed is the action of taking something wanted out of the queue. Its detail is a [trust.Locator].
const Dismissed = "demand.dismissed"

// concealed hides a key that an earlier release recorded with a wanted address. The trail
// itself is never rewritten.
func concealed(row store.AuditEntry) store.AuditEntry {
	var wanted trust.Locator
	if row.Action == Dismissed && json.Unmarshal(row.Detail, &wanted) == nil {
		wanted = wanted.Concealed()
		row.Subject = wanted.String()
		row.Detail, _ = jsonout.Marshal(wanted) // strings always encode
	}
	return row
}

// shownTo names what entries are about, and leaves of the revocations that hold for all
// what an organisation's admin may know.
func (t *Trail) shownTo(ctx context.Context, actor access.Actor, entries []v1.AuditEntry) (shown []v1.AuditEntry, err error) {
	if err := t.view.CatchUpUrgently(ctx); err != nil {
		return nil, err
	}
	err = t.view.Read(t.view.Now(), func(s *view.State) error {
		for _, entry := range entries {
			if entry.Org == view.Everyone && actor.Role != v1.Operator {
				revocation := s.Catalog.Revocation(entry.Subject)
				if revocation == nil || actor.Shown(revocation) == nil {
					continue
				}
				if entry, err = forOutsider(entry, actor.Shown(revocation)); err != nil {
					return err
				}
			}
			entry.About = about(s, actor, entry)
			shown = append(shown, entry)
		}
		return nil
	})
	return shown, err
}

func entryOf(row store.AuditEntry) v1.AuditEntry {
	row = concealed(row)
	return v1.AuditEntry{
		ID: row.ID, At: row.At, Org: row.Org, Actor: row.Actor, TokenID: row.TokenID,
		Action: row.Action, Subject: row.Subject, Note: row.Note, Detail: row.Detail,
	}
}
