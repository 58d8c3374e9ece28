package card

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Printable spells out the characters that a terminal would obey or a reader
// would not see, such as escapes and bidirectional overrides.
func Printable(text string) string {
	if !strings.ContainsFunc(text, Unprintable) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if Unprintable(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// PrintableJSON does the same for JSON text, whose value it leaves as it is.
func PrintableJSON(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if r < 0x7f || !Unprintable(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

// Unprintable reports whether [Printable] would spell a character out.
func Unprintable(r rune) bool {
	return r == utf8.RuneError || !strconv.IsGraphic(r) || invisible(r)
}

// maxQuoted keeps a sentence readable whatever a publisher calls things.
const maxQuoted = 160

// Quote sets someone else's text apart inside one of our sentences.
func Quote(text string) string {
	if len(text) > maxQuoted {
		text = strings.ToValidUTF8(text[:maxQuoted], "") + "…"
	}
	// A backtick of its own would end the quote, and what follows would read as ours.
	return "`" + strings.ReplaceAll(Printable(text), "`", `\x60`) + "`"
}

// ContainsFold reports whether text holds a query that is in lower case, whatever
// the case of the text. It allocates only for text that is not ASCII.
func ContainsFold(text, query string) bool {
	for i := range len(text) {
		c := text[i]
		if c >= utf8.RuneSelf {
			return strings.Contains(strings.ToLower(text), query)
		}
		if query != "" && c|0x20 == query[0]|0x20 && len(text)-i >= len(query) && strings.EqualFold(text[i:i+len(query)], query) {
			return true
		}
	}
	return query == ""
}

// Reuse returns text, in the memory of whole if that ends with it. What a registry
// keeps of a server repeats the same few texts many times.
func Reuse(whole, text string) string {
	if strings.HasSuffix(whole, text) {
		return whole[len(whole)-len(text):]
	}
	return text
}
