package present

import (
	"maps"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/trust"
)

func JoinTerms(terms trust.Terms) string { return strings.Join(describeTerms(terms), "; ") }

// describeTerms returns a phrase for each term, starting with the tools.
func describeTerms(terms trust.Terms) []string {
	if terms.Tools == nil {
		return append([]string{"all tools"}, DescribeLimits(terms)...)
	}
	return DescribeLimits(terms)
}

// DescribeLimits leaves out the terms that are the default.
func DescribeLimits(terms trust.Terms) (phrases []string) {
	if len(terms.Tools) > 0 {
		phrases = append(phrases, "only "+strings.Join(terms.Tools, ", "))
	} else if terms.Tools != nil {
		phrases = append(phrases, "no tools")
	}
	for _, name := range slices.Sorted(maps.Keys(terms.Values)) {
		phrases = append(phrases, name+"="+strings.Join(terms.Values[name], " or "))
	}
	if terms.AllowUnpinned {
		phrases = append(phrases, "unpinned packages")
	}
	if !terms.ExpiresAt.IsZero() {
		phrases = append(phrases, "until "+terminal.Timestamp(terms.ExpiresAt))
	}
	return phrases
}
