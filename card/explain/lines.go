package explain

import (
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"
)

var lineOps = map[diffmatchpatch.Operation]Op{diffmatchpatch.DiffEqual: Same, diffmatchpatch.DiffInsert: Added, diffmatchpatch.DiffDelete: Removed}

// Lines compares two texts line by line, for one in which layout matters.
func Lines(before, after string) (pieces []Piece) {
	differ := diffmatchpatch.New()
	was, is, lines := differ.DiffLinesToRunes(withLastNewline(before), withLastNewline(after))
	for _, diff := range differ.DiffCharsToLines(differ.DiffMainRunes(was, is, false), lines) {
		pieces = append(pieces, Piece{lineOps[diff.Type], diff.Text})
	}
	return pieces
}

func withLastNewline(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
