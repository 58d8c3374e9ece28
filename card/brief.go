package card

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/carded-mcp/carded/card/internal/spacing"
)

// An excerpt is this long, and starts this far before the place that it shows.
const (
	excerptBytes = 160
	leadBytes    = 40
)

// Brief returns the changes at a size that does not depend on the publisher's texts,
// for decisions, lists and whatever stays in memory. The sides of an edit are cut to the
// first place where their words differ, and those of an added or removed fact are dropped.
// It is no basis for an approval, since it leaves new words out.
func (all Changes) Brief() Changes {
	brief := slices.Clone(all)
	for i := range brief {
		change := &brief[i]
		change.Predicate = ""
		switch {
		case change.concernsWholeFact():
			change.Before, change.After = "", ""
		case max(len(change.Before), len(change.After)) > excerptBytes+2*len("…"):
			change.Before, change.After = excerpts(change.Before, change.After)
		}
		// A short text may be a slice of a long one, and would keep it in memory.
		change.Before, change.After = strings.Clone(change.Before), strings.Clone(change.After)
	}
	return brief
}

// MaxListedChanges is how many changes a decision or a list gives before it only counts.
const MaxListedChanges = 100

// Gravest returns the first [MaxListedChanges] of sorted changes, and counts the rest. It
// also keeps the first of each rule and kind, so that what follows from the changes that
// it returns, under any policy, is what follows from all.
func (all Changes) Gravest() (kept Changes, more int) {
	if len(all) <= MaxListedChanges {
		return all, 0
	}
	type sort struct {
		rule Rule
		kind Kind
	}
	seen := map[sort]bool{}
	for i, change := range all {
		if s := (sort{change.Rule, change.Kind}); i < MaxListedChanges || !seen[s] {
			kept, seen[s] = append(kept, change), true
		}
	}
	return kept, len(all) - len(kept)
}

func (c Change) concernsWholeFact() bool {
	return c.Rule == c.Kind.rule(eventAdded) || c.Rule == c.Kind.rule(eventRemoved) || c.Rule == "input.secret_added"
}

// excerpts shows the first place where the words of two texts differ or, if there is
// none, where their whitespace does.
func excerpts(before, after string) (string, string) {
	if was, is := spacing.Collapse(before), spacing.Collapse(after); was != is {
		before, after = was, is
	}
	same := 0
	for same < min(len(before), len(after)) && before[same] == after[same] {
		same++
	}
	start := max(same-leadBytes, 0)
	return excerpt(before, start, start+excerptBytes), excerpt(after, start, start+excerptBytes)
}

// excerpt returns the whole characters of text[start:end], and marks where it cut.
func excerpt(text string, start, end int) string {
	end = min(end, len(text))
	for start < end && !utf8.RuneStart(text[start]) {
		start++
	}
	for start < end && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	part := text[start:end]
	if start > 0 {
		part = "…" + part
	}
	if end < len(text) {
		part += "…"
	}
	return part
}
