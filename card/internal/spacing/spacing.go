// Package spacing tells the whitespace that only lays text out from the
// whitespace that hides it.
package spacing

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A run of whitespace that is taller or wider than this is padding: what follows
// it may be off the screen.
const (
	maxLineBreaks = 5
	maxColumns    = 80
	tabColumns    = 8
)

// IsBlank reports whether r is whitespace, or the blank Braille cell that looks like it.
func IsBlank(r rune) bool { return unicode.IsSpace(r) || r == '\u2800' }

// Collapse returns the words of a text with one space between them.
func Collapse(text string) string {
	var words strings.Builder
	words.Grow(len(text))
	for word := range strings.FieldsFuncSeq(text, IsBlank) {
		if words.Len() > 0 {
			words.WriteByte(' ')
		}
		words.WriteString(word)
	}
	return words.String()
}

// NamePadding replaces each run of padding by a mark that gives its length.
func NamePadding(text string) string {
	var named strings.Builder
	for {
		start, end := findPadding(text)
		if start == end {
			if named.Len() == 0 {
				return text
			}
			return named.String() + text
		}
		fmt.Fprintf(&named, "%s ⟦%d whitespace characters⟧ ", text[:start], utf8.RuneCountInString(text[start:end]))
		text = text[end:]
	}
}

// Padding counts the bytes of padding in a text.
func Padding(text string) (total int) {
	for start, end := findPadding(text); start < end; start, end = findPadding(text) {
		total, text = total+end-start, text[end:]
	}
	return total
}

// findPadding returns the bounds of the first run of padding, or equal ones.
func findPadding(text string) (start, end int) {
	var lineBreaks, columns int
	var padded bool
	for i, r := range text {
		switch {
		case !IsBlank(r) && padded:
			return start, i
		case !IsBlank(r):
			_, size := utf8.DecodeRuneInString(text[i:])
			start, lineBreaks, columns = i+size, 0, 0
		case r == '\t':
			columns += tabColumns
		case strings.ContainsRune("\n\v\f\u0085\u2028\u2029", r):
			lineBreaks, columns = lineBreaks+1, 0
		default:
			columns++
		}
		padded = padded || lineBreaks > maxLineBreaks || columns > maxColumns
	}
	if padded {
		return start, len(text)
	}
	return 0, 0
}

func isUnusual(r rune) bool { return r >= utf8.RuneSelf && IsBlank(r) }

// Unusual counts the whitespace characters in a text that are not ASCII.
func Unusual(text string) (count int) {
	for _, r := range text {
		if isUnusual(r) {
			count++
		}
	}
	return count
}

// NameUnusual replaces each of those by a mark that gives its code point.
func NameUnusual(text string) string {
	if !strings.ContainsFunc(text, isUnusual) {
		return text
	}
	var named strings.Builder
	for _, r := range text {
		if isUnusual(r) {
			fmt.Fprintf(&named, " ⟦%U⟧ ", r)
		} else {
			named.WriteRune(r)
		}
	}
	return named.String()
}
