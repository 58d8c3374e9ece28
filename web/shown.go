package web

import (
	"encoding/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/trust"
)

// shown binds a form to a server as its page showed it.
type shown struct {
	v1.Reviewed
	// Terms are those carried over from Baseline, the id of the approval that the
	// page compared the server with.
	Terms    trust.Terms `json:"terms"`
	Baseline string      `json:"baseline,omitempty"`
}

func baselineOf(item v1.Review) string {
	if item.Server.Approval == nil {
		return ""
	}
	return item.Server.Approval.ID
}

// asShown is the value of the field that holds a [shown].
func asShown(item v1.Review) string {
	encoded, _ := json.Marshal(shown{item.Reviewed, carriedTerms(item), baselineOf(item)}) // it has nothing that can fail to encode
	return string(encoded)
}

func readShown(field string) (page shown, err error) {
	if json.Unmarshal([]byte(field), &page) != nil {
		return page, errDamagedForm
	}
	return page, nil
}

// stillHolds refuses a page that is out of date. The registry checks the digest
// again under its lock, but does not know which approval the page started from.
func (s shown) stillHolds(now v1.Review) error {
	switch {
	case s.Digest != now.Server.Digest:
		return &failure.Error{Kind: failure.Conflict, Message: "the server has changed since it was shown: review what it is now"}
	case s.Baseline != baselineOf(now):
		return &failure.Error{Kind: failure.Conflict, Message: "its approval has changed since it was shown: review it again"}
	}
	return nil
}
