package view

import (
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/policy"
)

// compilePolicy turns a stored policy into rules. One that this release cannot
// read denies everything, since skipping it would allow what it forbids.
func compilePolicy(org store.Organization) *trust.Policy {
	if org.PolicyVersion == 0 {
		return new(trust.Policy)
	}
	compiled, err := policy.Parse(org.PolicyText)
	if err != nil {
		return &trust.Policy{Rules: unreadablePolicy{err}}
	}
	return compiled
}

type unreadablePolicy struct{ err error }

func (u unreadablePolicy) Evaluate(trust.Subject) []trust.Finding {
	return []trust.Finding{{Verdict: trust.Deny, Reason: trust.Reason{Code: trust.ReasonRuleFailed, Message: "The stored policy cannot be read: " + u.err.Error()}}}
}
