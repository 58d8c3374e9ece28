// Package explain turns a diff into what a person reads before ruling on it: the
// gravest change first, each edit word by word, and a change that many tools share
// only once. It shortens what is unchanged, and never what is new.
package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
)

// Item is one change, or the same change to several subjects. In that case its
// Subject is empty, and its Message counts them.
type Item struct {
	card.Change
	// Subjects are the keys of all the facts that changed in this way.
	Subjects []string `json:"subjects"`
	// Words is the word diff of Before and After. Like them it needs escaping; see [Line].
	Words []Piece `json:"words"`
}

// Changes explains a diff. It needs the whole one, not [card.Changes.Brief].
func Changes(changes card.Changes) []Item {
	items := []Item{}
	for _, group := range groupBy(changes.Sorted(), likeness) {
		items = append(items, itemFor(group))
	}
	return items
}

// groupBy gathers the changes that have the same key, in the order of the first of each.
func groupBy(changes card.Changes, key func(card.Change) card.Change) []card.Changes {
	var groups []card.Changes
	places := map[card.Change]int{}
	for _, change := range changes {
		shared := key(change)
		if _, seen := places[shared]; !seen {
			places[shared] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[shared]] = append(groups[places[shared]], change)
	}
	return groups
}

// maxListedBytes is the longest text that is listed beside those of other subjects.
const maxListedBytes = 120

// likeness keeps of a change what another must share to be in the same item. Where
// tools gain or lose the same member, its values may differ if they are short.
func likeness(c card.Change) card.Change {
	if c.Predicate == "" {
		return c
	}
	c.Subject, c.Message = "", ""
	if c.Before == "" && fitsInList(c.After) {
		c.After = ""
	} else if c.After == "" && fitsInList(c.Before) {
		c.Before = ""
	}
	return c
}

func fitsInList(text string) bool {
	return len(text) <= maxListedBytes && !strings.Contains(text, "\n")
}

func itemFor(group card.Changes) Item {
	item := Item{Change: group[0], Subjects: subjectsOf(group)}
	byText := groupBy(group, func(c card.Change) card.Change { return card.Change{Before: c.Before, After: c.After} })
	if len(byText) > 1 {
		item.Before, item.After = listed(byText, func(c card.Change) string { return c.Before }), listed(byText, func(c card.Change) string { return c.After })
	}
	switch {
	case len(item.Subjects) > 1:
		item.Subject, item.Message = "", fmt.Sprintf("%d %s %s.", len(item.Subjects), item.Kind.Plural(), item.Predicate)
	case len(byText) > 1:
		// The first message may quote the value of one form only.
		item.Message = fmt.Sprintf("%d forms of the %s %s.", len(byText), card.Fact{Kind: item.Kind, Key: item.Subject}.Describe(), item.Predicate)
	}
	item.Words = words(item.Before, item.After)
	return item
}

func subjectsOf(changes card.Changes) []string {
	subjects := make([]string, len(changes))
	for i, change := range changes {
		subjects[i] = change.Subject
	}
	slices.Sort(subjects)
	subjects = slices.Compact(subjects)
	if len(subjects) == 1 && subjects[0] == "" {
		return []string{}
	}
	return subjects
}

// listed writes one line for each text, with the subjects that have it.
func listed(byText []card.Changes, side func(card.Change) string) string {
	var lines []string
	for _, alike := range byText {
		if text := side(alike[0]); text != "" {
			lines = append(lines, text+" ("+strings.Join(subjectsOf(alike), ", ")+")")
		}
	}
	return strings.Join(lines, "\n")
}
