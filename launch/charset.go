package launch

import "strings"

// charset is a set of bytes. Every decision on a command reads its words, so
// these stand in for regular expressions there.
type charset [256]bool

const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// tokenChars mean nothing to sh, cmd or PowerShell in the middle of a word.
const tokenChars = alphanumerics + "_./:@+=-"

var (
	digits       = charsetOf("0123456789")
	hexDigits    = charsetOf("0123456789abcdef")
	capitals     = charsetOf("ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	nameChars    = charsetOf(alphanumerics + "_.-")
	plainToken   = charsetOf(tokenChars)
	unquotedLine = charsetOf(tokenChars + " ,%^")
)

func charsetOf(members string) *charset {
	var set charset
	for i := range len(members) {
		set[members[i]] = true
	}
	return &set
}

// span is the length of the longest prefix of text that is in the set.
func (set *charset) span(text string) int {
	for i := range len(text) {
		if !set[text[i]] {
			return i
		}
	}
	return len(text)
}

// index is the place of the first byte of text that is in the set, or -1.
func (set *charset) index(text string) int {
	for i := range len(text) {
		if set[text[i]] {
			return i
		}
	}
	return -1
}

func (set *charset) all(text string) bool { return set.span(text) == len(text) }

func (set *charset) any(text string) bool { return set.index(text) >= 0 }

// isName reports whether text is letters, digits and "_.-", and starts like a word.
func isName(text string) bool {
	return text != "" && text[0] != '-' && text[0] != '.' && nameChars.all(text)
}

// lowerASCII leaves other letters alone, so that the Kelvin sign spells no "docker".
func lowerASCII(text string) string {
	if !capitals.any(text) {
		return text
	}
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, text)
}

func startsWithAny(text, chars string) bool {
	return text != "" && strings.IndexByte(chars, text[0]) >= 0
}
