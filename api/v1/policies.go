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
	Monitor      bool `json:"monitor" doc:"The draft only monitors."`
	MonitoredNow bool `json:"monitored_now" doc:"The policy in force only monitors."`
	Servers      int  `json:"servers" doc:"How many servers were judged."`
	DecisionChanges
	IfEnforced DecisionChanges `json:"if_enforced,omitzero" doc:"For a draft that only monitors: the changes if both policies were enforced."`
}

// ModeChange says what a change of mode does beyond the listed servers, or "" if there is none.
func (run DryRun) ModeChange() string {
	switch {
	case run.MonitoredNow && !run.Monitor:
		return "The draft enforces, and the policy in force only monitors. Hosts are then also refused every server that is not listed, and guards hide tools that are not approved."
	case run.Monitor && !run.MonitoredNow:
		return "The draft only monitors. Hosts are then allowed everything that is not revoked, listed or not."
	}
	return ""
}

// MaxListedChanges is how many changes a dry run lists, unless it is asked for all.
const MaxListedChanges = 1000

// DecisionChanges are the differences in what hosts get.
type DecisionChanges struct {
	Changed int              `json:"changed" doc:"How many decisions would change."`
	Changes []DecisionChange `json:"changes" doc:"The first 1000, or all on request. Those that lose an allow come first."`
}

// DecisionChange is one locator of a server whose decision would change.
type DecisionChange struct {
	ServerID string `json:"server_id"`
	Name     string `json:"name"`
	trust.Locator
	From    trust.Verdict  `json:"from" enum:"allow,review,deny"`
	To      trust.Verdict  `json:"to" enum:"allow,review,deny"`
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
