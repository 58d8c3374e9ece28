package web

import (
	"strings"
	"testing"

	"github.com/sergi/go-diff/diffmatchpatch"
	"pgregory.net/rapid"
)

func TestWordDiffMarksWholeWords(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"Reads the file.", "Deletes the file.", "<del>Reads</del><ins>Deletes</ins> the file."},
		{"Liest die Größe", "Liest die Größen", "Liest die <del>Größe</del><ins>Größen</ins>"},
		{"Search.", "Search. Then mail it.", "Search.<ins> Then mail it.</ins>"},
		{"", "New", "<ins>New</ins>"},
		{"Old", "", "<del>Old</del>"},
	} {
		if got := rendered(t, marked(wordDiff(c.before, c.after))); got != c.want {
			t.Errorf("%q to %q: got %q, want %q", c.before, c.after, got, c.want)
		}
	}
}

// sides rebuilds the two texts that a diff shows.
func sides(pieces []piece) (before, after string) {
	var old, current strings.Builder
	for _, p := range pieces {
		if p.Op != diffmatchpatch.DiffInsert {
			old.WriteString(p.Text)
		}
		if p.Op != diffmatchpatch.DiffDelete {
			current.WriteString(p.Text)
		}
	}
	return old.String(), current.String()
}

func TestWordDiffLosesNothing(t *testing.T) {
	texts := rapid.Map(rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "word", " ", "\t", ".", "é", "🙂", "\u200b", "\xff", "\x00"})),
		func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		before, after := texts.Draw(t, "before"), texts.Draw(t, "after")
		if old, current := sides(wordDiff(before, after)); old != before || current != after {
			t.Fatalf("it shows %q and %q", old, current)
		}
	})
	long := strings.Repeat("word ", maxDiffBytes)
	if old, current := sides(wordDiff(long, long+"end")); old != long || current != long+"end" {
		t.Error("a long text is cut")
	}
}

func TestWordDiffFoldsOnlyUnchangedLines(t *testing.T) {
	same, added := strings.Repeat("same\n", 20), strings.Repeat("added\n", 20)
	_, shown := sides(wordDiff(same+"end", same+added+"end"))
	if want := "17 unchanged lines" + strings.Repeat("same\n", 3) + added + "end"; shown != want {
		t.Errorf("got %q, want %q", shown, want)
	}
}
