package web

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/a-h/templ"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/explain"
)

// These components are written by hand, because white space matters in them.

// text shows someone else's text as text, and in place of each character that a
// model reads and a person does not see, its code point.
func text(content string) templ.Component {
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		_, err := io.WriteString(w, escaped(content))
		return err
	})
}

func escaped(content string) string {
	hidden := func(r rune) bool { return r != '\n' && r != '\t' && r != '\r' && card.Unprintable(r) }
	i := strings.IndexFunc(content, hidden)
	if i < 0 {
		return templ.EscapeString(content)
	}
	var out strings.Builder
	for ; i >= 0; i = strings.IndexFunc(content, hidden) {
		if spelled, rest := cutTags(content[i:]); len(spelled) >= minSpelled {
			fmt.Fprintf(&out, `%s<span class="invisible spelled" title="Written in invisible tag characters">hidden text: %s</span>`, templ.EscapeString(content[:i]), templ.EscapeString(spelled))
			content = rest
			continue
		}
		r, size := utf8.DecodeRuneInString(content[i:])
		fmt.Fprintf(&out, `%s<span class="invisible" title="An invisible character">%U</span>`, templ.EscapeString(content[:i]), r)
		content = content[i+size:]
	}
	return out.String() + templ.EscapeString(content)
}

// minSpelled is the shortest run of tag characters that is shown as a text.
const minSpelled = 4

// cutTags reads the Unicode tag characters at the start of a text as the ASCII
// that they mirror, as a model does.
func cutTags(content string) (spelled, rest string) {
	const tagOffset = 0xE0000
	rest = strings.TrimLeftFunc(content, func(r rune) bool { return r >= tagOffset+' ' && r <= tagOffset+'~' })
	return strings.Map(func(r rune) rune { return r - tagOffset }, content[:len(content)-len(rest)]), rest
}

var pieceFormats = map[explain.Op]string{
	explain.Same: "%s", explain.Added: "<ins>%s</ins>", explain.Removed: "<del>%s</del>", explain.Skipped: `<span class="skipped">%s</span>`,
}

// marked shows a word diff.
func marked(pieces []explain.Piece) templ.Component {
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		for _, piece := range pieces {
			if _, err := fmt.Fprintf(w, pieceFormats[piece.Op], escaped(piece.Text)); err != nil {
				return err
			}
		}
		return nil
	})
}

// sentence shows one of the registry's sentences, in which backticks set names apart.
func sentence(message string) templ.Component {
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		parts := strings.Split(message, "`")
		for i, part := range parts {
			parts[i] = escaped(part)
			if i%2 == 1 {
				parts[i] = "<code>" + parts[i] + "</code>"
			}
		}
		_, err := io.WriteString(w, "<span>"+strings.Join(parts, "")+"</span>")
		return err
	})
}
