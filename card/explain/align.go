package explain

import (
	"slices"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// An edit replaces some tokens of the old text by some of the new.
type edit struct{ removed, added span }

const (
	// maxExactTokens bounds a stretch that is compared exactly, which takes quadratic
	// time. The bound is a size and not a timeout, so that every run gives the same diff.
	maxExactTokens = 400
	// maxBridgedTokens is how many unchanged tokens may lie between two edits that
	// read better as one.
	maxBridgedTokens = 2
)

// align returns the edits that lead from one sequence to the other, in O(n log n).
// Long ones are first cut at the tokens that each has once. A stretch that is still
// too long counts as replaced, which shows more and so hides nothing.
func align(before, after []int) []edit {
	a := aligner{before: before, after: after}
	rest := a.trim(edit{span{0, len(before)}, span{0, len(after)}})
	if !rest.isSmall() {
		for _, anchor := range a.anchors(rest) {
			a.compare(edit{span{rest.removed.start, anchor.before}, span{rest.added.start, anchor.after}})
			rest.removed.start, rest.added.start = anchor.before+1, anchor.after+1
		}
	}
	a.compare(rest)
	return a.edits
}

func (e edit) isSmall() bool { return e.removed.len()+e.added.len() <= maxExactTokens }

type aligner struct {
	before, after []int
	edits         []edit
}

// trim takes off both ends of a stretch what its two sides share.
func (a *aligner) trim(e edit) edit {
	for e.removed.len() > 0 && e.added.len() > 0 && a.before[e.removed.start] == a.after[e.added.start] {
		e.removed.start, e.added.start = e.removed.start+1, e.added.start+1
	}
	for e.removed.len() > 0 && e.added.len() > 0 && a.before[e.removed.end-1] == a.after[e.added.end-1] {
		e.removed.end, e.added.end = e.removed.end-1, e.added.end-1
	}
	return e
}

func (a *aligner) record(e edit) {
	switch last := len(a.edits) - 1; {
	case e.removed.len()+e.added.len() == 0:
	case last >= 0 && e.added.start-a.edits[last].added.end <= maxBridgedTokens:
		a.edits[last].removed.end, a.edits[last].added.end = e.removed.end, e.added.end
	default:
		a.edits = append(a.edits, e)
	}
}

func (a *aligner) compare(stretch edit) {
	stretch = a.trim(stretch)
	if !stretch.isSmall() || stretch.removed.len() == 0 || stretch.added.len() == 0 {
		a.record(stretch)
		return
	}
	// The library compares characters, so each distinct token becomes one.
	characters := map[int]rune{}
	encode := func(tokens []int) []rune {
		encoded := make([]rune, len(tokens))
		for i, token := range tokens {
			if characters[token] == 0 {
				characters[token] = rune(len(characters) + 1)
			}
			encoded[i] = characters[token]
		}
		return encoded
	}
	differ := diffmatchpatch.New()
	differ.DiffTimeout = 0
	was, is := stretch.removed.start, stretch.added.start
	for _, diff := range differ.DiffMainRunes(encode(a.before[was:stretch.removed.end]), encode(a.after[is:stretch.added.end]), false) {
		switch n := utf8.RuneCountInString(diff.Text); diff.Type {
		case diffmatchpatch.DiffDelete:
			a.record(edit{span{was, was + n}, span{is, is}})
			was += n
		case diffmatchpatch.DiffInsert:
			a.record(edit{span{was, was}, span{is, is + n}})
			is += n
		default:
			was, is = was+n, is+n
		}
	}
}

// An anchor is the two places of a token that each side has once.
type anchor struct{ before, after int }

// anchors returns as many anchors as stand in the same order on both sides.
func (a *aligner) anchors(stretch edit) []anchor {
	const repeated = -1
	placesIn := func(tokens []int, s span) map[int]int {
		places := map[int]int{}
		for i := s.start; i < s.end; i++ {
			if _, seen := places[tokens[i]]; seen {
				places[tokens[i]] = repeated
			} else {
				places[tokens[i]] = i
			}
		}
		return places
	}
	was, is := placesIn(a.before, stretch.removed), placesIn(a.after, stretch.added)
	var all []anchor
	for i := stretch.added.start; i < stretch.added.end; i++ {
		if place, shared := was[a.after[i]]; shared && place != repeated && is[a.after[i]] != repeated {
			all = append(all, anchor{place, i})
		}
	}
	return longestAscending(all)
}

// longestAscending returns the longest subsequence that ascends in the old text too.
func longestAscending(all []anchor) []anchor {
	// tails[n] ends the best subsequence of length n+1, and previous leads back through it.
	var tails []int
	previous := make([]int, len(all))
	for i, next := range all {
		n, _ := slices.BinarySearchFunc(tails, next.before, func(tail, place int) int { return all[tail].before - place })
		if n > 0 {
			previous[i] = tails[n-1]
		}
		if n == len(tails) {
			tails = append(tails, i)
		}
		tails[n] = i
	}
	if len(tails) == 0 {
		return nil
	}
	longest := make([]anchor, len(tails))
	for n, i := len(tails)-1, tails[len(tails)-1]; n >= 0; n, i = n-1, previous[i] {
		longest[n] = all[i]
	}
	return longest
}
