package review

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/plural"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// remarks says what an admin might not expect of the approval.
func (d *draft) remarks(now time.Time) (remarks []string) {
	remark := func(format string, args ...any) { remarks = append(remarks, fmt.Sprintf(format, args...)) }
	if notice := d.server.Notice(); notice != "" {
		remark("%s", notice)
	}
	if d.server.Churn.Flapping() {
		remark("%s", trust.FlappingNotice)
	}
	if refusal, found := d.overruled(now); found {
		note := ""
		if refusal.Note != "" {
			note = " The note was " + card.Quote(refusal.Note) + "."
		}
		if refusal.Reason != "" {
			note += " Hosts were told " + card.Quote(refusal.Reason) + "."
		}
		remark("This overrules a refusal: %s%s", d.describeRefusal(refusal), note)
	}
	remarks = append(remarks, reportedRemarks(d.named, card.Union(without(d.reports[store.ReportPending], d.settles), d.reopened))...)

	previous, tools := d.previous(), d.toolNames(d.facts)
	if kept := keptTerms(previous.Terms, d.terms, tools).DescribeLimits(); len(kept) > 0 {
		remark("Carried over from the previous approval: %s.", strings.Join(kept, "; "))
	}
	switch {
	case previous.Expired(now) && !d.terms.ExpiresAt.IsZero():
		remark("The previous approval expired at %s. This one runs until %s.", trust.Timestamp(previous.ExpiresAt), trust.Timestamp(d.terms.ExpiresAt))
	case !previous.ExpiresAt.IsZero() && d.terms.ExpiresAt.IsZero():
		remark("The previous approval had an end. This one has none.")
	}
	if previous.Tools != nil && d.terms.Tools == nil {
		remark("The previous approval was for some tools only. This one is for all.")
	}
	if gone := except(previous.Tools, tools); len(gone) > 0 {
		remark("No longer offered, and so no longer approved: %s.", some(gone))
	}
	if left := except(tools, d.terms.Tools); d.terms.Tools != nil && len(left) > 0 {
		remark("Not approved: %s.", some(left))
	}
	if len(d.server.Endpoints) == 0 && len(tools) == 0 {
		remark("No tool of it is known, so a guard hides them all until they are approved too. `carded probe` finds them, or a guard reports them at its first start.")
	}
	return slices.Concat(remarks, d.varyingRemarks(), d.launchRemarks(now), d.probeRemarks())
}

// settles reports whether the approval takes a reported fact out of the queue.
func (d *draft) settles(f card.Fact) bool { return d.named.Contains(f) || d.surface.Facts.Contains(f) }

// reportedRemarks counts the reported facts that a ruling settles, and those that it
// leaves waiting.
func reportedRemarks(settled, waiting card.Facts) (remarks []string) {
	if len(settled) > 0 {
		remarks = append(remarks, fmt.Sprintf("This includes %s.", plural.Count(len(settled), "reported fact")))
	}
	if len(waiting) > 0 {
		remarks = append(remarks, fmt.Sprintf("Still to review: %s.", plural.Count(len(waiting), "reported fact")))
	}
	return remarks
}

// keptTerms returns those of the terms that are as they were before. A choice of
// tools is so if it only lost tools that are no longer offered.
func keptTerms(before, after trust.Terms, tools []string) trust.Terms {
	kept := trust.Terms{AllowUnpinned: before.AllowUnpinned && after.AllowUnpinned, Values: maps.Clone(after.Values)}
	if before.Tools != nil && len(except(after.Tools, before.Tools)) == 0 && len(except(except(before.Tools, after.Tools), except(before.Tools, tools))) == 0 {
		kept.Tools = after.Tools
	}
	if slices.Equal(before.Args, after.Args) {
		kept.Args = after.Args
	}
	if slices.Equal(before.Env, after.Env) {
		kept.Env = after.Env
	}
	if len(except(after.Varying, before.Varying)) == 0 {
		kept.Varying = after.Varying
	}
	if before.ExpiresAt.Equal(after.ExpiresAt) {
		kept.ExpiresAt = after.ExpiresAt
	}
	maps.DeleteFunc(kept.Values, func(name string, values []string) bool { return !slices.Equal(values, before.Values[name]) })
	return kept
}

func except(names, others []string) []string {
	sorted := slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := slices.BinarySearch(sorted, name)
		return found
	})
}

// maxNamed keeps a sentence short. The review's lists have every name.
const maxNamed = 20

// some joins names for a sentence, and counts those past the first few.
func some(names []string) string {
	joined := card.Printable(strings.Join(names[:min(len(names), maxNamed)], ", "))
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", joined, len(names)-maxNamed)
	}
	return joined
}
