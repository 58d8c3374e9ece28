package lint

import (
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
)

// checkAgreement compares a card with its live server where the crawl does not.
// The crawl compares transports, scopes, and what both say of a tool.
func (c *checker) checkAgreement(server card.Surface, doc document) {
	listed, live := server.Facts.Of(card.KindAuth).Split()
	if slices.Equal(listed.Keys(), []string{card.AuthNone}) && len(live) > 0 && len(live.About(card.KindAuth, card.AuthNone)) == 0 {
		c.report(card.ProblemCardDisagrees, doc.url, "", "the card says that no sign-in is needed, and the server asks for it")
	}
	if !server.Facts.Of(card.KindToolList).Sources().Has(card.Observed) || c.Report.Partial {
		return // what the server did not show is unknown, not absent
	}

	// A card written by hand may say less than its server. A generated one may not.
	exact := doc.isGenerated()
	compare := func(kind card.Kind) {
		listed, live := server.Facts.Of(kind).Split()
		if names := differing(listed, live, exact); len(names) > 0 && (exact || len(listed) > 0) {
			c.report(card.ProblemCardDisagrees, doc.url, "", "the card and the server differ in their %s%s", kind.Plural(), someOf(names))
		}
	}
	for _, spec := range card.CardLists {
		if spec.Kind != card.KindTool {
			compare(spec.Kind)
		}
	}
	if exact {
		compare(card.KindInstructions)
		compare(card.KindCapability)
		if !slices.ContainsFunc(server.Notices(), func(p card.Problem) bool { return p.Code == card.ProblemCardDisagrees }) {
			compare(card.KindTool)
		}
	}
}

// differing returns the keys that only one side has and, if exact, those of live
// facts that no document states in full.
func differing(listed, live card.Facts, exact bool) []string {
	return slices.DeleteFunc(card.Union(listed, live), func(fact card.Fact) bool {
		onBothSides := len(listed.About(fact.Kind, fact.Key)) > 0 && len(live.About(fact.Kind, fact.Key)) > 0
		return onBothSides && (!exact || fact.Sources.Has(stated))
	}).Keys()
}

// maxNamed is how many names one finding spells out.
const maxNamed = 5

// someOf ends a sentence with the first few names.
func someOf(names []string) string {
	var quoted []string
	for _, name := range names[:min(len(names), maxNamed)] {
		if name != "" {
			quoted = append(quoted, card.Quote(name))
		}
	}
	if len(quoted) == 0 {
		return ""
	}
	if len(names) > maxNamed {
		quoted = append(quoted, "and more")
	}
	return ": " + strings.Join(quoted, ", ")
}
