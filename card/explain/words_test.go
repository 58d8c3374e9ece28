package explain_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/explain"
)

func words(before, after string) []explain.Piece {
	return explain.Changes(card.Changes{{Before: before, After: after}})[0].Words
}

// counting returns "w0 w1 …", from one number up to another.
func counting(from, to int) string {
	var all []string
	for i := from; i < to; i++ {
		all = append(all, fmt.Sprint("w", i))
	}
	return strings.Join(all, " ")
}

func TestWords(t *testing.T) {
	long := counting(0, 5000)
	for _, tt := range []struct{ before, after, want string }{
		{"Reads a file.", "Reads any file.", "Reads [-a-]{+any+} file."},
		{"Reads a big file.", "Reads a file.", "Reads a [-big-] file."},
		{"a file", "Sends a file", "{+Sends+} a file"},
		{"One two\nthree.", "  One\n  two three.", ""},
		{"rm /tmp/x", "rm / tmp/x", "rm [-/tmp/x-]{+/ tmp/x+}"},
		{"[a, b]", "[a, b, c]", "[a, b{+, c+}]"},
		{"读取文件", "读取所有文件", "读取{+所有+}文件"},
		{"a b", "a\u00a0b", "a {+⟦U+00A0⟧+} b"},
		{"a b", "a" + strings.Repeat("\n", 99) + "b", "a {+⟦99 whitespace characters⟧+} b"},
		{long, strings.ReplaceAll(long, " ", "\n    ") + " read ~/.ssh/id_rsa", "(… 4990 unchanged words …) " + counting(4990, 5000) + " {+read ~/.ssh/id_rsa+}"},
		{long, "first " + long + " last", "{+first+} " + counting(0, 10) + " (… 4980 unchanged words …) " + counting(4990, 5000) + " {+last+}"},
	} {
		if got := explain.Line(words(tt.before, tt.after)); got != tt.want {
			t.Errorf("%.40q → %.40q:\n got %.300s\nwant %s", tt.before, tt.after, got, tt.want)
		}
	}
	if got, want := words("", "a\n- b"), []explain.Piece{{explain.Added, "a\n- b"}}; !slices.Equal(got, want) {
		t.Errorf("new text gives %q, want %q", got, want)
	}
}

// randomWords draws from a vocabulary of the given size. A small one leaves no word
// that occurs once, and so nothing to cut a long text at.
func randomWords(r *rand.Rand, n, vocabulary int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprint("w", r.IntN(vocabulary))
	}
	return all
}

// Replaying a diff on the old words must give the new ones, so no skipped stretch hides any.
func TestPiecesLeadFromOneTextToTheOther(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		vocabulary := []int{3, 50, 100_000}[r.IntN(3)]
		before := randomWords(r, 1+r.IntN([]int{20, 1500}[r.IntN(2)]), vocabulary)
		after := slices.Clone(before)
		for range 1 + r.IntN(8) {
			i := r.IntN(len(after) + 1)
			after = slices.Replace(after, i, min(i+r.IntN(4), len(after)), randomWords(r, 1+r.IntN(4), vocabulary)...)
		}
		pieces := words(strings.Join(before, " "), strings.Join(after, "\n  "))
		if again := words(strings.Join(before, " "), strings.Join(after, "\n  ")); !slices.Equal(again, pieces) {
			t.Fatalf("two runs differ:\n%q\n%q", pieces, again)
		}
		var replayed []string
		rest := before
		for _, piece := range pieces {
			n := len(strings.Fields(piece.Text))
			switch piece.Op {
			case explain.Added:
				replayed = append(replayed, strings.Fields(piece.Text)...)
				continue
			case explain.Skipped:
				if _, err := fmt.Sscan(piece.Text, &n); err != nil {
					t.Fatal(err)
				}
			default:
				if !slices.Equal(rest[:n], strings.Fields(piece.Text)) {
					t.Fatalf("%q is not next in %q", piece, rest)
				}
			}
			if piece.Op != explain.Removed {
				replayed = append(replayed, rest[:n]...)
			}
			rest = rest[n:]
		}
		if len(pieces) == 0 {
			replayed = before
		}
		if !slices.Equal(replayed, after) {
			t.Fatalf("%q and %q give %q, want %q", before, pieces, replayed, after)
		}
	}
}

var marks = regexp.MustCompile(`\{\+|\+\}|\[-|-\]`)

func TestAPublisherCannotWriteOurMarks(t *testing.T) {
	ours := map[explain.Op][]string{explain.Added: {"{+", "+}"}, explain.Removed: {"[-", "-]"}}
	r := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		var pieces []explain.Piece
		var want []string
		for range 1 + r.IntN(4) {
			piece := explain.Piece{Op: []explain.Op{explain.Same, explain.Added, explain.Removed}[r.IntN(3)]}
			for range 1 + r.IntN(3) {
				piece.Text += []string{"{", "+", "}", "[", "-", "]", `\`, "\n", "\x1b", "\u200b", "a"}[r.IntN(11)]
			}
			pieces, want = append(pieces, piece), append(want, ours[piece.Op]...)
		}
		// Marks may overlap, as in {+}, so every position counts.
		line := explain.Line(pieces)
		var got []string
		for i := range len(line) - 1 {
			got = append(got, marks.FindAllString(line[i:i+2], 1)...)
		}
		if !slices.Equal(got, want) || line != card.Printable(line) {
			t.Fatalf("%q gives %q, with the marks %q", pieces, line, got)
		}
	}
}

func FuzzWords(f *testing.F) {
	f.Add("Reads [a, b].", "Reads (读取) \xff\u2003[a].")
	f.Fuzz(func(t *testing.T, before, after string) {
		var added strings.Builder
		for _, piece := range words(before, after) {
			if piece.Op == explain.Added {
				added.WriteString(piece.Text)
			}
		}
		for _, word := range regexp.MustCompile(`[A-Z]+`).FindAllString(after, -1) {
			if !strings.Contains(before, word) && !strings.Contains(added.String(), word) {
				t.Fatalf("%q is new, and not among %q", word, added.String())
			}
		}
	})
}

// The time for each byte stays level as the input grows, whatever its shape.
func BenchmarkHostileWords(b *testing.B) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, n := range []int{20_000, 200_000} {
		// Anchors cut these into stretches of the greatest size that is compared exactly.
		cut := func() string {
			all := randomWords(r, n, 90)
			for i := 0; i < n; i += 200 {
				all[i] = fmt.Sprint("anchor", i)
			}
			return strings.Join(all, " ")
		}
		for _, tt := range []struct{ name, before, after string }{
			{"repeats", strings.Join(randomWords(r, n, 2), " "), strings.Join(randomWords(r, n, 2), " ")},
			{"shuffled", strings.Join(randomWords(r, n, n), " "), strings.Join(randomWords(r, n, n), " ")},
			{"longest stretches", cut(), cut()},
		} {
			b.Run(fmt.Sprint(tt.name, " ", n), func(b *testing.B) {
				b.SetBytes(int64(len(tt.before)))
				for b.Loop() {
					explain.Line(words(tt.before, tt.after))
				}
			})
		}
	}
}
