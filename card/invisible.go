package card

import (
	"slices"
	"unicode"
	"unicode/utf8"
)

// invisible reports whether r takes no space on screen or reorders its
// neighbours, so that a model reads something that a reviewer does not.
func invisible(r rune) bool {
	if r < 0x7f {
		return r < ' ' && r != '\n' && r != '\r' && r != '\t'
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// firstInvisible finds an invisible character in text. Emoji and several
// scripts need a joiner or a presentation selector after a non-ASCII character,
// so a single one there does not count.
func firstInvisible(text string) (rune, bool) {
	const (
		nonJoiner, joiner     = '\u200c', '\u200d'
		textStyle, emojiStyle = '\ufe0e', '\ufe0f'
	)
	var previous rune
	for _, r := range text {
		if invisible(r) {
			shaping := r == nonJoiner || r == joiner || r == textStyle || r == emojiStyle
			afterGlyph := previous >= utf8.RuneSelf && !invisible(previous) || previous == emojiStyle && r == joiner
			if !shaping || !afterGlyph {
				return r, true
			}
		}
		previous = r
	}
	return 0, false
}

// firstInvisible searches every key and string in v.
func (v value) firstInvisible() (rune, bool) {
	for _, text := range [...]string{v.key, v.text} {
		if r, found := firstInvisible(text); found {
			return r, true
		}
	}
	for _, child := range v.children {
		if r, found := child.firstInvisible(); found {
			return r, true
		}
	}
	return 0, false
}

// InvisibleCharacter finds an invisible or bidirectional control character in
// a fact whose text a model reads.
func (f Fact) InvisibleCharacter() (rune, bool) {
	if f.Kind != KindTool && f.Kind != KindPrompt && f.Kind != KindTemplate && f.Kind != KindInstructions {
		return 0, false
	}
	// Canonical JSON escapes only control characters, so most values need no parsing.
	if !slices.ContainsFunc(f.Value, func(c byte) bool { return c >= 0x7f || c == '\\' }) {
		return 0, false
	}
	return f.parsed().firstInvisible()
}
