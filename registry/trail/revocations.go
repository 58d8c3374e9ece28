package trail

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// The actions on a revocation. If it holds for all, organisations can read them too.
const (
	RevocationAdded  = "revocation.added"
	RevocationLifted = "revocation.lifted"
)

// Lifting is the detail of [RevocationLifted].
type Lifting struct {
	trust.Target
	Reason string `json:"reason,omitempty"`
}

// forOutsider rewrites the entry of someone else's revocation from what the reader is
// shown of that. Its reason takes the place of the maker's note.
func forOutsider(entry v1.AuditEntry, shown *trust.Revocation) (_ v1.AuditEntry, err error) {
	if entry.Action == RevocationAdded {
		added := *shown
		added.Addresses, added.Launches, added.Versions, added.LiftedAt = nil, nil, nil, time.Time{}
		entry.Note = added.Reason
		entry.Detail, err = jsonout.Marshal(added)
		return entry, err
	}
	var lifting Lifting
	if err := json.Unmarshal(entry.Detail, &lifting); err != nil {
		return entry, err
	}
	if !lifting.Same(shown.Target) { // the reason may speak of a target that the reader is not shown
		lifting = Lifting{Target: shown.Target}
	}
	entry.Note = lifting.Reason
	entry.Detail, err = jsonout.Marshal(lifting)
	return entry, err
}

// Liftings says who lifted some revocations and why, as far as the actor may know. The actor
// must curate the organisation.
func (t *Trail) Liftings(ctx context.Context, actor access.Actor, org string, revocations []*trust.Revocation) (map[string]v1.Lifting, error) {
	selection := store.AuditFilter{Org: org, Action: RevocationLifted}
	for _, revocation := range revocations {
		if !revocation.LiftedAt.IsZero() {
			selection.Subject, selection.OrSubjects = revocation.ID, append(selection.OrSubjects, revocation.ID)
		}
	}
	if selection.Subject == "" {
		return nil, nil
	}
	list, err := t.list(ctx, actor, selection, paging.Page{Limit: v1.MaxPageSize})
	liftings := map[string]v1.Lifting{}
	for _, entry := range slices.Backward(list.Entries) {
		liftings[entry.Subject] = v1.Lifting{By: entry.Actor, Why: entry.Note}
	}
	return liftings, err
}
