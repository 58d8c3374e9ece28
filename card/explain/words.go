package explain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/carded-mcp/carded/card/internal/spacing"
)

// Op says what became of a piece of text.
type Op string

// The operations.
const (
	Same    Op = "same"
	Added   Op = "added"
	Removed Op = "removed"
	// Skipped stands for unchanged text that is left out. Its Text says how much.
	Skipped Op = "skipped"
)

// Piece is a stretch of a word diff. The pieces carry their own whitespace.
type Piece struct {
	Op   Op     `json:"op" enum:"same,added,removed,skipped"`
	Text string `json:"text"`
}

const (
	// contextTokens stand before and after each edit.
	contextTokens = 10
	// minSkippedTokens is the least that is worth leaving out.
	minSkippedTokens = 10
	// maxAlignedBytes bounds the memory for a word diff, which takes forty times its texts'.
	maxAlignedBytes = 1 << 20
)

// words compares two texts word by word, and gives nothing if only their layout differs.
// Whitespace that is more than layout becomes a mark, and so a word.
func words(before, after string) []Piece {
	before, after = spacing.NamePadding(before), spacing.NamePadding(after)
	switch {
	case before == "" && after == "":
		return []Piece{}
	case before == "":
		return []Piece{{Added, after}}
	case after == "":
		return []Piece{{Removed, before}}
	case len(before)+len(after) > maxAlignedBytes:
		return []Piece{{Removed, before}, {Added, after}}
	}
	was, is := split(spacing.NameUnusual(before)), split(spacing.NameUnusual(after))
	edits := align(numbered(was, is))
	if len(edits) == 0 {
		return []Piece{}
	}
	var out pieces
	shown := 0
	for i, e := range edits {
		out.unchanged(is, span{shown, e.added.start}, i > 0, true)
		if e.added.len() > 0 {
			out.add(Same, is.spaceBefore(e.added.start))
		} else {
			out.add(Same, was.spaceBefore(e.removed.start))
		}
		out.add(Removed, was.words(e.removed))
		out.add(Added, is.words(e.added))
		shown = e.added.end
	}
	out.unchanged(is, span{shown, len(is.tokens)}, true, false)
	return out
}

type pieces []Piece

func (p *pieces) add(op Op, text string) {
	if last := len(*p) - 1; last >= 0 && (*p)[last].Op == op {
		(*p)[last].Text += text
	} else if text != "" {
		*p = append(*p, Piece{op, text})
	}
}

// unchanged adds of a long stretch only what stands next to an edit.
func (p *pieces) unchanged(t text, stretch span, afterEdit, beforeEdit bool) {
	if stretch.len() == 0 {
		return
	}
	if afterEdit {
		p.add(Same, t.spaceBefore(stretch.start))
	}
	skipped := stretch
	if afterEdit {
		skipped.start += contextTokens
	}
	if beforeEdit {
		skipped.end -= contextTokens
	}
	if skipped.len() < minSkippedTokens {
		p.add(Same, t.words(stretch))
		return
	}
	if afterEdit {
		p.add(Same, t.words(span{stretch.start, skipped.start})+" ")
	}
	p.add(Skipped, fmt.Sprintf("%d unchanged words", t.countWords(skipped)))
	if beforeEdit {
		p.add(Same, " "+t.words(span{skipped.end, stretch.end}))
	}
}

// span is a range of tokens or of bytes.
type span struct{ start, end int }

func (s span) len() int { return s.end - s.start }

// text is a string with the byte ranges of its tokens. A token is a word, a bracket
// or stop at a word's edge, or one character of a script that has no spaces.
type text struct {
	whole  string
	tokens []span
}

func split(whole string) text {
	t := text{whole: whole}
	start := 0
	for i, r := range whole {
		if alone := r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai); alone || spacing.IsBlank(r) {
			t.addWord(span{start, i})
			start = i + utf8.RuneLen(r)
			if alone {
				t.tokens = append(t.tokens, span{i, start})
			}
		}
	}
	t.addWord(span{start, len(whole)})
	return t
}

func (t *text) addWord(s span) {
	inner := strings.TrimLeft(t.whole[s.start:s.end], `([{"`)
	start := s.end - len(inner)
	end := start + len(strings.TrimRight(inner, `)]}".,;:!?`))
	for i := s.start; i < s.end; {
		next := i + 1
		if i == start && end > start {
			next = end
		}
		t.tokens, i = append(t.tokens, span{i, next}), next
	}
}

// words returns some tokens with the whitespace between them.
func (t text) words(s span) string {
	if s.len() == 0 {
		return ""
	}
	return t.whole[t.tokens[s.start].start:t.tokens[s.end-1].end]
}

func (t text) spaceBefore(token int) string {
	if token == 0 {
		return ""
	}
	return t.whole[t.tokens[token-1].end:t.tokens[token].start]
}

// countWords counts the tokens that are more than punctuation.
func (t text) countWords(s span) (count int) {
	for _, token := range t.tokens[s.start:s.end] {
		if token.len() > 1 || !unicode.IsPunct(rune(t.whole[token.start])) {
			count++
		}
	}
	return count
}

// numbered gives equal tokens of two texts the same number. How much whitespace stands
// before a token is layout, but whether any does is not: "/tmp" is not "/ tmp".
func numbered(was, is text) (before, after []int) {
	type identity struct {
		word  string
		glued bool
	}
	numbers := map[identity]int{}
	number := func(t text) []int {
		all := make([]int, len(t.tokens))
		for i := range t.tokens {
			id := identity{t.words(span{i, i + 1}), i > 0 && t.spaceBefore(i) == ""}
			if _, seen := numbers[id]; !seen {
				numbers[id] = len(numbers)
			}
			all[i] = numbers[id]
		}
		return all
	}
	return number(was), number(is)
}
