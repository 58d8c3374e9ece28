package trust_test

import (
	"os"
	"regexp"
	"slices"
	"testing"
)

func TestTheManualListsEveryReason(t *testing.T) {
	t.Parallel()
	find := func(path, pattern string) (codes []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(must(os.ReadFile(path)), -1) {
			codes = append(codes, string(match[1]))
		}
		slices.Sort(codes)
		return codes
	}
	declared := find("decision.go", `Reason\w+ += "(\w+)"`)
	listed := find("../docs/hosts/decisions.md", "(?m)^\\| `(\\w+)` \\| `(?:allow|review|deny)`")
	if len(declared) == 0 || !slices.Equal(declared, listed) {
		t.Errorf("the code has %q, and the manual %q", declared, listed)
	}
}
