package web

import (
	"regexp"
	"strings"
	"time"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// piece is a stretch of a word-level diff.
type piece struct {
	Op   diffmatchpatch.Operation
	Text string
	// Skipped means that the piece stands for unchanged lines which are not shown.
	Skipped bool
}

var words = regexp.MustCompile(`[\pL\pN_]+|\s+|.`)

const (
	// maxDiffBytes and diffPatience bound the work. Past them the whole of one text
	// is shown as replacing the other.
	maxDiffBytes = 64 << 10
	diffPatience = 20 * time.Millisecond
	// contextLines stand before and after each edit.
	contextLines = 3
	// firstToken starts a range of code points that has no surrogates in it.
	firstToken = 0x10000
)

// wordDiff compares two texts word by word.
func wordDiff(before, after string) []piece {
	if before == "" || after == "" || len(before)+len(after) > maxDiffBytes {
		return replacement(before, after)
	}
	// The library compares characters, so each distinct word becomes one.
	var vocabulary []string
	tokens := map[string]rune{}
	encode := func(text string) (encoded []rune) {
		for _, word := range words.FindAllString(text, -1) {
			if tokens[word] == 0 {
				tokens[word], vocabulary = firstToken+rune(len(vocabulary)), append(vocabulary, word)
			}
			encoded = append(encoded, tokens[word])
		}
		return encoded
	}
	differ := diffmatchpatch.New()
	differ.DiffTimeout = diffPatience
	differ.DiffEditCost = 16 // in bytes, four to a word: edits a space or a word apart read as one
	var pieces []piece
	diffs := differ.DiffCleanupEfficiency(differ.DiffMainRunes(encode(before), encode(after), false))
	for i, diff := range diffs {
		var text strings.Builder
		for _, token := range diff.Text {
			text.WriteString(vocabulary[token-firstToken])
		}
		if diff.Type == diffmatchpatch.DiffEqual {
			pieces = append(pieces, unchanged(text.String(), i > 0, i < len(diffs)-1)...)
		} else {
			pieces = append(pieces, piece{Op: diff.Type, Text: text.String()})
		}
	}
	return pieces
}

// replacement shows the whole of one text in place of the other.
func replacement(before, after string) []piece {
	return []piece{{Op: diffmatchpatch.DiffDelete, Text: before}, {Op: diffmatchpatch.DiffInsert, Text: after}}
}

// unchanged keeps of a long stretch only the lines next to an edit.
func unchanged(text string, afterEdit, beforeEdit bool) []piece {
	lines := strings.SplitAfter(text, "\n")
	var head, tail int
	if afterEdit {
		head = contextLines + 1
	}
	if beforeEdit {
		tail = contextLines + 1
	}
	if skipped := len(lines) - head - tail; skipped > contextLines {
		return []piece{
			{Text: strings.Join(lines[:head], "")}, {Text: count(skipped, "unchanged line"), Skipped: true}, {Text: strings.Join(lines[len(lines)-tail:], "")},
		}
	}
	return []piece{{Text: text}}
}
