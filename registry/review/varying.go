package review

import (
	"fmt"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/store"
)

// variedTools returns the sorted names of the tools that need this review only because a
// date or a number in them has changed.
func (d *draft) variedTools() (names []string) {
	if d.compared == nil {
		return nil
	}
	allows, tools := d.compared.Coverage.Allows, d.facts.Of(card.KindTool)
	approved := card.Union(d.approvedFacts.Of(card.KindTool), d.reports[store.ReportApproved].Of(card.KindTool))
	for _, name := range without(tools, allows).Keys() {
		hasNewWords := func(form card.Fact) bool {
			return !allows(form) && !slices.ContainsFunc(approved.About(card.KindTool, name), func(old card.Fact) bool {
				return allows(old) && old.Steady() == form.Steady()
			})
		}
		if forms := tools.About(card.KindTool, name); len(forms) <= maxVariedForms && !slices.ContainsFunc(forms, hasNewWords) {
			names = append(names, name)
		}
	}
	return names
}

// maxVariedForms bounds the comparisons for a tool that a server repeats many times.
const maxVariedForms = 100

// varyingRemarks suggests the term where it would have spared this review of a tool.
func (d *draft) varyingRemarks() []string {
	names := except(d.variedTools(), d.terms.Varying)
	if len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Only dates or numbers changed in %s. To let those change without a review, approve with `--varying` for each such tool.", some(names))}
}

// checkVarying refuses to let a tool vary that the approval does not know of.
func (d *draft) checkVarying() error {
	if unknown := except(d.terms.Varying, d.toolNames(d.facts)); len(unknown) > 0 {
		return failure.New(failure.Invalid, "what was reviewed has no tool %s that could vary", card.Quote(unknown[0]))
	}
	return nil
}
