package trust

import (
	"cmp"
	"slices"

	"github.com/carded-mcp/carded/card"
)

// Verdict is the answer to a question. Only Allow lets a host connect freely.
type Verdict string

// The verdicts, from the mildest.
const (
	Allow  Verdict = "allow"
	Review Verdict = "review"
	Deny   Verdict = "deny"
)

// Decision is a verdict with its reasons.
type Decision struct {
	Verdict Verdict `json:"decision" enum:"allow,review,deny"`
	// WouldBe is set when the verdict is Allow only because the policy monitors.
	WouldBe Verdict  `json:"would_be,omitempty" enum:"allow,review,deny"`
	Reasons []Reason `json:"reasons"`
	// ServerID and Digest name the server and the version that were judged.
	ServerID string           `json:"server_id,omitempty"`
	Digest   card.Fingerprint `json:"digest,omitzero"`
	// Changes are those since the approval.
	Changes card.Changes `json:"changes"`
	// MoreChanges counts those that Changes leaves out, which are the least grave.
	MoreChanges int `json:"more_changes,omitzero"`
	// Run is what a guard would start for a command. It is set on Allow, and on a refusal
	// that pinning alone would end. It never repeats a placeholder's value.
	Run []string `json:"run,omitempty"`
	// AllowedEnv names the variables that change what code runs, and that may be set all the same.
	AllowedEnv []string `json:"allowed_env,omitempty"`
	// Allowed is set on Allow, and on a Review that only tools caused.
	Allowed
}

// Enforced returns the verdict that holds outside monitor mode.
func (d Decision) Enforced() Verdict { return cmp.Or(d.WouldBe, d.Verdict) }

// Reason is one cause of a decision. The code is stable.
type Reason struct {
	Code    string `json:"code" enum:"approved,tools_unknown,revoked,unknown,invalid_signature,not_approved,expanded,unreadable,stale,held_after_restore,delisted,value_not_approved,unpinned,env_not_approved,retired,reported,approval_expired,rejected,some_tools,monitored,signer_required,transport_forbidden,scope_forbidden,advisory,rule,rule_failed,rule_undecided"`
	Message string `json:"message"`
}

// The codes of reasons.
const (
	ReasonApproved           = "approved"
	ReasonToolsUnknown       = "tools_unknown"
	ReasonRevoked            = "revoked"
	ReasonUnknown            = "unknown"
	ReasonInvalidSignature   = "invalid_signature"
	ReasonNotApproved        = "not_approved"
	ReasonExpanded           = "expanded"
	ReasonUnreadable         = "unreadable"
	ReasonStale              = "stale"
	ReasonHeld               = "held_after_restore"
	ReasonDelisted           = "delisted"
	ReasonValueNotApproved   = "value_not_approved"
	ReasonUnpinned           = "unpinned"
	ReasonEnvNotApproved     = "env_not_approved"
	ReasonRetired            = "retired"
	ReasonReported           = "reported"
	ReasonExpired            = "approval_expired"
	ReasonRejected           = "rejected"
	ReasonSomeTools          = "some_tools"
	ReasonMonitored          = "monitored"
	ReasonSignerRequired     = "signer_required"
	ReasonTransportForbidden = "transport_forbidden"
	ReasonScopeForbidden     = "scope_forbidden"
	ReasonAdvisory           = "advisory"
	ReasonRule               = "rule"
	ReasonRuleFailed         = "rule_failed"
	ReasonRuleUndecided      = "rule_undecided"
)

// Has reports whether the decision gives a reason with this code.
func (d Decision) Has(code string) bool {
	return slices.ContainsFunc(d.Reasons, func(r Reason) bool { return r.Code == code })
}

// IsNote reports whether the reason only adds something to know, and holds nothing back.
func (r Reason) IsNote() bool {
	return slices.Contains([]string{ReasonApproved, ReasonMonitored, ReasonSomeTools, ReasonToolsUnknown}, r.Code)
}
