package v1

import (
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// PolicyVersion is one version of an organisation's policy, as it was written.
type PolicyVersion struct {
	Version   int       `json:"version" doc:"Counts from 1. Version 0 is the default, which nobody wrote."`
	Text      string    `json:"text"`
	ChangedBy string    `json:"changed_by,omitempty"`
	ChangedAt time.Time `json:"changed_at,omitzero"`
	Note      string    `json:"note,omitempty"`
}

// PolicyList is a page of an organisation's policies, newest first.
type PolicyList struct {
	Policies   []PolicyVersion `json:"policies"`
	NextCursor string          `json:"next_cursor"`
}

// DryRun is what a draft policy would change.
type DryRun struct {
	// Monitor is the draft's mode. The decisions are as when it is enforced.
	Monitor bool `json:"monitor"`
	Servers int  `json:"servers" doc:"How many servers were judged."`
	Changed int  `json:"changed" doc:"How many decisions would change. At most 1000 are listed."`
	// Changes start with the servers that are allowed now.
	Changes []DecisionChange `json:"changes"`
}

// DecisionChange is one locator of a server whose decision would change.
type DecisionChange struct {
	ServerID string `json:"server_id"`
	Name     string `json:"name"`
	trust.Locator
	From    trust.Verdict  `json:"from"`
	To      trust.Verdict  `json:"to"`
	Reasons []trust.Reason `json:"reasons"`
}

// SignerPin names the version whose signer is to go into the policy.
type SignerPin struct {
	ServerID string           `json:"server_id"`
	Digest   card.Fingerprint `json:"digest" doc:"The digest that was shown. It must still be the current one."`
}

// PinnedSigner is a signer that the policy names.
type PinnedSigner struct {
	Signer  trust.SignerPattern `json:"signer"`
	Message string              `json:"message" doc:"What was done, and what follows from it."`
}
