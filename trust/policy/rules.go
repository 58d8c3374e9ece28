package policy

import (
	"errors"
	"fmt"
	"reflect"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

const (
	// costLimit ends a rule after some tens of milliseconds. It is enough for
	// several passes over ten thousand tools.
	costLimit          = 1_000_000
	maxExpressionBytes = 4096
)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		ext.NativeTypes(reflect.TypeFor[Server](), reflect.TypeFor[Signer](), ext.ParseStructTags(true)),
		ext.Strings(), ext.Sets(),
		cel.Variable("server", cel.ObjectType("policy.Server")),
		cel.Variable("signer", cel.ObjectType("policy.Signer")),
		cel.ParserExpressionSizeLimit(maxExpressionBytes),
		cel.ExtendedValidations(),
	)
})

func compile(source string) (cel.Program, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("%s, at character %d of the expression", card.Printable(first.Message), first.Location.Column()+1)
	}
	if !ast.OutputType().IsExactType(cel.BoolType) {
		return nil, fmt.Errorf("the expression gives a %s, and must give true or false", ast.OutputType())
	}
	return env.Program(ast, cel.CostLimit(costLimit), cel.EvalOptions(cel.OptPartialEval, cel.OptOptimize))
}

type rule struct {
	verdict trust.Verdict
	message string
	program cel.Program
}

// ruleSet evaluates rules, once for each revision of a server.
type ruleSet struct {
	rules   []rule
	results sync.Map // from a server's id to its result
}

type result struct {
	revision uint64
	findings []trust.Finding
}

// Evaluate implements [trust.Rules].
func (set *ruleSet) Evaluate(subject trust.Subject) []trust.Finding {
	if subject.Revision == 0 {
		return set.evaluate(subject)
	}
	kept, _ := set.results.Load(subject.ID)
	if r, ok := kept.(result); ok && r.revision == subject.Revision {
		return r.findings
	}
	findings := set.evaluate(subject)
	set.results.Store(subject.ID, result{subject.Revision, findings})
	return findings
}

func (set *ruleSet) evaluate(subject trust.Subject) (findings []trust.Finding) {
	// Unknown is not empty: CEL gives "unknown" for whatever depends on the tools.
	var unknown []*cel.AttributePatternType
	if !subject.ToolsShown() {
		unknown = append(unknown, cel.AttributePattern("server").QualString("tools"))
	}
	input, inputErr := cel.PartialVars(map[string]any{"server": serverOf(subject), "signer": signerOf(subject.Signature)}, unknown...)
	add := func(verdict trust.Verdict, code, message string) {
		findings = append(findings, trust.Finding{Verdict: verdict, Reason: trust.Reason{Code: code, Message: message}})
	}
	for i, rule := range set.rules {
		switch value, _, err := rule.program.Eval(input); {
		case errors.Join(inputErr, err) != nil:
			add(trust.Deny, trust.ReasonRuleFailed, fmt.Sprintf("Rule %d of the policy failed: %s", i+1, card.Quote(errors.Join(inputErr, err).Error())))
		case types.IsUnknown(value):
			add(trust.Review, trust.ReasonRuleUndecided, "A rule cannot be checked, because no source shows the server's tools: "+rule.message)
		case value != types.False:
			add(rule.verdict, trust.ReasonRule, rule.message)
		}
	}
	return findings
}
