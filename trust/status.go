package trust

import "github.com/carded-mcp/carded/card"

// The statuses of an entry in an MCP registry.
const (
	StatusActive     = "active"
	StatusDeprecated = "deprecated"
	StatusDeleted    = "deleted"
)

// ListingStatus is what the registry that a server was imported from says of it. It is
// zero while that is active. It is no fact, so a change of it needs no review.
type ListingStatus struct {
	Status        string `json:"status,omitempty" doc:"deprecated or deleted, if the registry that it was imported from says so."`
	StatusMessage string `json:"status_message,omitempty" doc:"That registry's own words about the status."`
}

// Notice says the status in a sentence, and is empty for an active server.
func (s ListingStatus) Notice() string {
	if s.Status == "" {
		return ""
	}
	notice := "The registry that it was imported from lists it as " + card.Printable(s.Status)
	if s.StatusMessage == "" {
		return notice + "."
	}
	return notice + `: "` + card.Printable(s.StatusMessage) + `"`
}
