package trust_test

import (
	"reflect"
	"testing"

	"github.com/carded-mcp/carded/trust"
)

func TestWhatALaterApprovalLeavesOfTheTerms(t *testing.T) {
	t.Parallel()
	values := func(all ...string) trust.Terms { return trust.Terms{Values: map[string][]string{"tenant": all}} }
	args := func(all ...string) trust.Terms { return trust.Terms{Args: all} }
	for name, test := range map[string]struct {
		earlier, later trust.Terms
		left           trust.Narrowing
		want           trust.Terms
	}{
		"more values":             {values("a"), values("a", "b"), trust.LeftWhole, values("a")},
		"any value":               {values("a"), values("any"), trust.LeftWhole, values("a")},
		"some other values":       {values("a", "b"), values("b", "c"), trust.LeftPart, values("b")},
		"values for any":          {values("any"), values("b"), trust.LeftPart, values("b")},
		"only other values":       {values("a"), values("b"), trust.LeftNothing, trust.Terms{}},
		"a placeholder tied down": {trust.Terms{}, values("b"), trust.LeftPart, values("b")},
		"fewer patterns":          {args("-a", "-b"), args("-b"), trust.LeftPart, args("-b")},
		"any arguments":           {args(), args("any"), trust.LeftWhole, args()},
		"shown ones for any":      {args("any"), args(), trust.LeftPart, args()},
		"patterns for shown ones": {args(), args("-b"), trust.LeftNothing, trust.Terms{}},
		"no variable":             {trust.Terms{Env: []string{"NODE_OPTIONS"}}, trust.Terms{}, trust.LeftPart, trust.Terms{}},
		"pinned only":             {trust.Terms{AllowUnpinned: true}, trust.Terms{}, trust.LeftPart, trust.Terms{}},
	} {
		earlier := trust.Baseline{Ruling: trust.Ruling{Terms: test.earlier}, Coverage: trust.Coverage{Commands: []string{"serve {tenant}"}}}
		got, left := earlier.Within(test.later, earlier.Coverage.Marks())
		if left != test.left || !reflect.DeepEqual(got.Describe(), test.want.Describe()) {
			t.Errorf("%s: left %d with %q, want %d with %q", name, left, got.Describe(), test.left, test.want.Describe())
		}
	}
}
