package web

import (
	"strings"
	"testing"

	"github.com/a-h/templ"

	"github.com/carded-mcp/carded/card/explain"
)

func rendered(t *testing.T, c templ.Component) string {
	t.Helper()
	var out strings.Builder
	if err := c.Render(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestInvisibleCharactersAreSpelledOut(t *testing.T) {
	for hidden, want := range map[string]string{
		"\u200b": "U+200B", "\u202e": "U+202E", "\u2066": "U+2066", "\ufeff": "U+FEFF", "\u00ad": "U+00AD", "\u3164": "U+3164",
		"\U000e0041": "U+E0041", "\U000e0100": "U+E0100", "\x00": "U+0000", "\x1b": "U+001B", "\xff": "U+FFFD",
	} {
		content := "<i>" + hidden + "</i>"
		for _, c := range []templ.Component{text(content), sentence("`" + content + "`"), marked([]explain.Piece{{Op: explain.Added, Text: content}})} {
			if got := rendered(t, c); !strings.Contains(got, want) || strings.Contains(got, hidden) || strings.Contains(got, "i>") {
				t.Errorf("%q is shown as %q", content, got)
			}
		}
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	const content = "Größe 大小 حجم 🙂\n\t100%s"
	if got := rendered(t, marked([]explain.Piece{{Op: explain.Same, Text: content}})); got != content {
		t.Errorf("got %q", got)
	}
}

func TestWordDiffIsMarked(t *testing.T) {
	pieces := []explain.Piece{
		{Op: explain.Skipped, Text: "12 unchanged words"}, {Op: explain.Same, Text: " It "}, {Op: explain.Removed, Text: "reads"}, {Op: explain.Added, Text: "<deletes>"},
	}
	if got, want := rendered(t, marked(pieces)), `<span class="skipped">12 unchanged words</span> It <del>reads</del><ins>&lt;deletes&gt;</ins>`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSentenceClosesWhatItOpens(t *testing.T) {
	if got := rendered(t, sentence("a `b` c `d")); got != "<span>a <code>b</code> c <code>d</code></span>" {
		t.Errorf("got %q", got)
	}
}

func TestTextInTagCharactersIsShownAsText(t *testing.T) {
	tags := strings.Map(func(r rune) rune { return r + 0xE0000 }, "<b>leak it")
	if got := rendered(t, text("a"+tags+"z")); !strings.Contains(got, "&lt;b&gt;leak it") || !strings.HasSuffix(got, "z") {
		t.Errorf("got %q", got)
	}
}
