package trail

import (
	"time"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/jsonout"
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
