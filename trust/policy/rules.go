package policy

import (
	"fmt"
	"slices"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/advisory"
	"github.com/carded-mcp/carded/trust"
)

// maxPolicyCost bounds all the rules together, since a decision waits for them.
const maxPolicyCost = 4 * maxRuleCost

type rule struct {
	verdict trust.Verdict
	message string
	program cel.Program
}

// ruleSet evaluates rules, once for each revision of a server.
type ruleSet struct {
	rules   []rule
	results sync.Map // from slot to result
}

// slot keeps the results for a server's releases, and for its signed and unsigned
// addresses, apart.
type slot struct {
	serverID string
	release  int
	status   card.SignatureStatus
	// advised is the locator, if it has advisories.
	advised string
}

type result struct {
	revision   uint64
	signer     Signer
	advisories []advisory.Advisory
	findings   []trust.Finding
}

// Evaluate implements [trust.Rules].
func (set *ruleSet) Evaluate(subject trust.Subject) []trust.Finding {
	signer := signerOf(subject.Vouching)
	if subject.Revision == 0 {
		return set.evaluate(subject, signer)
	}
	key := slot{serverID: subject.ID, release: subject.Release, status: subject.Vouching.Status}
	if len(subject.Advisories) > 0 {
		key.advised = subject.Locator
	}
	kept, _ := set.results.Load(key)
	if r, ok := kept.(result); ok && r.revision == subject.Revision && r.signer == signer && slices.EqualFunc(r.advisories, subject.Advisories, advisory.Advisory.Equal) {
		return r.findings
	}
	findings := set.evaluate(subject, signer)
	set.results.Store(key, result{subject.Revision, signer, subject.Advisories, findings})
	return findings
}

// evaluate stops at a rule that fails, for that denies whatever the others say.
func (set *ruleSet) evaluate(subject trust.Subject, signer Signer) (findings []trust.Finding) {
	// Unknown is not empty: CEL gives "unknown" for whatever depends on the tools.
	var unknown []*cel.AttributePatternType
	if !subject.ToolsShown() {
		unknown = append(unknown, cel.AttributePattern("server").QualString("tools"))
	}
	server := serverOf(subject)
	if server.hasLongName() {
		return []trust.Finding{failure(0, fmt.Sprintf("a tool, scope or package has a name of more than %d bytes", maxNameBytes))}
	}
	input, err := cel.PartialVars(map[string]any{"server": server, "signer": &signer}, unknown...)
	if err != nil {
		return []trust.Finding{failure(0, err.Error())}
	}
	var spent uint64
	for i, rule := range set.rules {
		if spent > maxPolicyCost {
			return append(findings, failure(i, "the rules before it used up the policy's cost limit"))
		}
		value, details, err := rule.program.Eval(input)
		switch {
		case err != nil:
			return append(findings, failure(i, err.Error()))
		case types.IsUnknown(value):
			findings = append(findings, finding(trust.Review, trust.ReasonRuleUndecided,
				"A rule cannot be checked, because no source shows the server's tools: "+rule.message))
		case value != types.False:
			findings = append(findings, finding(rule.verdict, trust.ReasonRule, rule.message))
		}
		spent += *details.ActualCost()
	}
	return findings
}

func finding(verdict trust.Verdict, code, message string) trust.Finding {
	return trust.Finding{Verdict: verdict, Reason: trust.Reason{Code: code, Message: message}}
}

func failure(index int, cause string) trust.Finding {
	return finding(trust.Deny, trust.ReasonRuleFailed, fmt.Sprintf("Rule %d of the policy failed: %s", index+1, card.Quote(cause)))
}
