package policy

import (
	"fmt"
	"reflect"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"

	"github.com/carded-mcp/carded/card"
)

const (
	// maxRuleCost ends a rule within about a second, and usually far sooner. It is
	// enough for several passes over ten thousand tools.
	maxRuleCost = 1_000_000
	maxNesting  = 32
	// regexpStepsPerCost makes a unit of cost take about as long in a regular
	// expression as elsewhere.
	regexpStepsPerCost = 32
)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		ext.NativeTypes(reflect.TypeFor[Judged](), reflect.TypeFor[Signer](), ext.ParseStructTags(true)),
		ext.Strings(),
		cel.Variable("server", cel.ObjectType("policy.Judged")),
		cel.Variable("signer", cel.ObjectType("policy.Signer")),
		cel.ParserRecursionLimit(maxNesting),
		cel.HomogeneousAggregateLiterals(),
	)
})

// compile returns a program that gives true or false, at a bounded cost.
func compile(source string) (cel.Program, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	parsed, issues := env.Parse(source)
	if issues.Err() != nil {
		return nil, firstOf(issues)
	}
	if err := checkShape(parsed.NativeRep()); err != nil {
		return nil, err
	}
	chargeLoops(parsed.NativeRep())
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, firstOf(issues)
	}
	if !checked.OutputType().IsExactType(cel.BoolType) {
		return nil, fmt.Errorf("the expression gives a value of type %s, and must give true or false", checked.OutputType())
	}
	regexpSize, err := checkCalls(checked.NativeRep())
	if err != nil {
		return nil, err
	}
	// CEL would charge by the length of the pattern, which says little about a{1,400}.
	match := func(args []ref.Val, _ ref.Val) *uint64 {
		text, _ := args[0].(types.String)
		return new(1 + uint64(len(text))*uint64(regexpSize)/regexpStepsPerCost)
	}
	return env.Program(checked, cel.EvalOptions(cel.OptPartialEval, cel.OptOptimize), cel.CostLimit(maxRuleCost),
		cel.CostTrackerOptions(cost.OverloadTracker(overloads.Matches, match), cost.OverloadTracker(overloads.MatchesString, match)))
}

func firstOf(issues *cel.Issues) error {
	first := issues.Errors()[0]
	switch message, at := card.Printable(first.Message), first.Location; {
	case at.Line() < 1:
		return fmt.Errorf("%s, in the expression", message)
	case at.Line() == 1:
		return fmt.Errorf("%s, at character %d of the expression", message, at.Column()+1)
	default:
		return fmt.Errorf("%s, at character %d in line %d of the expression", message, at.Column()+1, at.Line())
	}
}
