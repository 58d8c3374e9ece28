package policy

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"

	"github.com/carded-mcp/carded/card"
)

// CEL charges for a step after it has run, and for some steps not at all, so its
// cost limit alone lets a short expression take hours or gigabytes. This file
// keeps rules to a part of the language in which no value outgrows the input and
// every step is charged for.

const (
	maxLoops = 16
	// maxRegexpSize counts the instructions of a compiled regular expression.
	maxRegexpSize = 1000
)

// functions are those that a rule may call, beside operators and macros.
var functions = []string{"contains", "endsWith", "int", "lowerAscii", "matches", "size", "split", "startsWith", "string", "upperAscii"}

// nodes returns the parts of an expression that are of one kind.
func nodes(tree *ast.AST, kind ast.ExprKind) []ast.NavigableExpr {
	return ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(kind))
}

// checkShape comes before the type check, which nested literals make exponential.
func checkShape(tree *ast.AST) error {
	if len(nodes(tree, ast.ComprehensionKind)) > maxLoops {
		return fmt.Errorf("a rule may have at most %d loops", maxLoops)
	}
	if len(nodes(tree, ast.MapKind))+len(nodes(tree, ast.StructKind)) > 0 {
		return errors.New("a rule may not build maps or objects")
	}
	for _, list := range nodes(tree, ast.ListKind) {
		parent, _ := list.Parent()
		if (parent == nil || !accumulates(parent)) && !isWrittenOut(list) {
			return errors.New("a list in a rule may hold only strings, numbers, true and false")
		}
	}
	return nil
}

// accumulates reports whether e is the step by which a macro collects its result.
// No name that a rule can spell starts with @.
func accumulates(e ast.Expr) bool {
	call := e.AsCall()
	return call.FunctionName() == operators.Add && strings.HasPrefix(call.Args()[0].AsIdent(), "@")
}

// isWrittenOut reports whether e is a literal, or a list of them.
func isWrittenOut(e ast.Expr) bool {
	computed := func(e ast.Expr) bool { return e.Kind() != ast.LiteralKind }
	return !computed(e) || e.Kind() == ast.ListKind && !slices.ContainsFunc(e.AsList().Elements(), computed)
}

// chargeLoops turns each constant loop condition, which is free, into a call.
func chargeLoops(tree *ast.AST) {
	factory, id := ast.NewExprFactory(), ast.MaxID(tree)
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() != ast.ComprehensionKind {
			return
		}
		if condition := e.AsComprehension().LoopCondition(); condition.Kind() == ast.LiteralKind {
			id++
			condition.SetKindCase(factory.NewCall(condition.ID(), operators.NotStrictlyFalse, factory.NewLiteral(id, condition.AsLiteral())))
		}
	}))
}

// checkCalls checks an expression that has its types. It returns the size of the
// largest regular expression.
func checkCalls(tree *ast.AST) (regexpSize int, err error) {
	is := func(e ast.Expr, kinds ...types.Kind) bool { return slices.Contains(kinds, tree.GetType(e.ID()).Kind()) }
	number := func(e ast.Expr) bool { return is(e, types.IntKind, types.UintKind, types.DoubleKind) }
	single := func(e ast.Expr) bool { return number(e) || is(e, types.StringKind, types.BoolKind) }

	for _, e := range nodes(tree, ast.CallKind) {
		name, args := e.AsCall().FunctionName(), e.AsCall().Args()
		_, isOperator := operators.FindReverse(name)
		switch name {
		case operators.Add:
			if !number(e) && !accumulates(e) && !slices.ContainsFunc(args, isWrittenOut) {
				return 0, errors.New("one side of + must be a number, or a string or list that is written out")
			}
		case operators.Equals, operators.NotEquals:
			if !slices.ContainsFunc(args, single) && !slices.ContainsFunc(args, isWrittenOut) {
				return 0, errors.New("objects cannot be compared, and a list only with one that is written out")
			}
		case operators.In:
			if !single(args[0]) {
				return 0, errors.New("only a string, a number, true or false can be `in` a list")
			}
		case overloads.Matches:
			size, err := sizeOfRegexp(args[len(args)-1])
			if err != nil {
				return 0, err
			}
			regexpSize = max(regexpSize, size)
		case operators.NotStrictlyFalse:
		default:
			if !isOperator && !slices.Contains(functions, name) {
				return 0, fmt.Errorf("a rule may not call %s; the functions are %s", card.Quote(name), strings.Join(functions, ", "))
			}
		}
	}
	return regexpSize, nil
}

func sizeOfRegexp(e ast.Expr) (int, error) {
	pattern, ok := e.AsLiteral().(types.String)
	if !ok {
		return 0, errors.New("the pattern of matches must be written out")
	}
	parsed, err := syntax.Parse(string(pattern), syntax.Perl)
	if err != nil {
		return 0, errors.New(card.Printable(err.Error()))
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil || len(program.Inst) > maxRegexpSize {
		return 0, errors.New("the pattern of matches is too large")
	}
	return len(program.Inst), nil
}
