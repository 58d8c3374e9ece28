package card

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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

// indexInvisible returns where the first invisible character of a text is, or -1.
// Emoji and several scripts need a joiner or a presentation selector after a
// non-ASCII character, so a single one there does not count.
func indexInvisible(text string) int {
	const (
		nonJoiner, joiner     = '\u200c', '\u200d'
		textStyle, emojiStyle = '\ufe0e', '\ufe0f'
	)
	var previous rune
	for i, r := range text {
		if invisible(r) {
			shaping := r == nonJoiner || r == joiner || r == textStyle || r == emojiStyle
			afterGlyph := previous >= utf8.RuneSelf && !invisible(previous) || previous == emojiStyle && r == joiner
			if !shaping || !afterGlyph {
				return i
			}
		}
		previous = r
	}
	return -1
}

// A hidingPlace is a run of invisible characters, text[start:end].
type hidingPlace struct {
	// member is the name of the member that holds the text.
	member     string
	text       string
	start, end int
}

// maxHidingPlaces is how many places one change shows.
const maxHidingPlaces = 10

// appendHidingPlaces searches every key and string in v, and stops one past the limit.
func (v value) appendHidingPlaces(places []hidingPlace, member string) []hidingPlace {
	member = cmp.Or(v.key, member)
	for _, text := range [...]string{v.key, v.text} {
		for end := 0; len(places) <= maxHidingPlaces; {
			offset := indexInvisible(text[end:])
			if offset < 0 {
				break
			}
			start := end + offset
			end = len(text) - len(strings.TrimLeftFunc(text[start:], invisible))
			places = append(places, hidingPlace{member, text, start, end})
		}
	}
	for _, child := range v.children {
		places = child.appendHidingPlaces(places, member)
	}
	return places
}

func (f Fact) appendHidingPlaces(places []hidingPlace) []hidingPlace {
	// Canonical JSON escapes only control characters, so most values need no parsing.
	if !f.Kind.ReadByModel() || !slices.ContainsFunc(f.Value, func(c byte) bool { return c >= 0x7f || c == '\\' }) {
		return places
	}
	return f.parsed().appendHidingPlaces(places, "")
}

func (p hidingPlace) first() rune {
	r, _ := utf8.DecodeRuneInString(p.text[p.start:])
	return r
}

// String shows the place between its neighbours, with a mark for what is hidden there.
func (p hidingPlace) String() string {
	lead := excerpt(p.text[:p.start], max(p.start-leadBytes, 0), p.start)
	line := Printable(strings.Map(flatten, lead)) + "⟦" + p.mark() + "⟧" + Printable(strings.Map(flatten, excerpt(p.text[p.end:], 0, leadBytes)))
	if p.member == "" {
		return line
	}
	return Printable(excerpt(p.member, 0, leadBytes)) + ": " + line
}

func flatten(r rune) rune {
	if r == '\n' || r == '\r' || r == '\t' {
		return ' '
	}
	return r
}

// mark names the hidden characters. Unicode's tag characters mirror ASCII, and a
// model reads them as such, so it spells those out.
func (p hidingPlace) mark() string {
	const tagBlock = 0xe0000
	hidden := p.text[p.start:p.end]
	mark := fmt.Sprintf("%U", p.first())
	if more := utf8.RuneCountInString(hidden) - 1; more > 0 {
		mark += fmt.Sprintf(" and %d more", more)
	}
	spelled := strings.Map(func(r rune) rune {
		if r < tagBlock+' ' || r > tagBlock+'~' {
			return -1
		}
		return r - tagBlock
	}, hidden)
	if spelled != "" {
		mark += ", spelling: " + spelled
	}
	return mark
}

// InvisibleCharacter finds an invisible or bidirectional control character in
// a fact whose text a model reads.
func (f Fact) InvisibleCharacter() (rune, bool) {
	if places := f.appendHidingPlaces(nil); len(places) > 0 {
		return places[0].first(), true
	}
	return 0, false
}

// HiddenText returns a text.invisible change for each subject among the facts that
// has an invisible character. Its After shows where.
func HiddenText(facts Facts) Changes {
	var changes Changes
	for forms := range facts.subjects() {
		changes = append(changes, hiddenIn(forms)...)
	}
	return changes
}

// hiddenIn returns at most one change, for some forms of one subject.
func hiddenIn(forms Facts) Changes {
	var places []hidingPlace
	for _, form := range forms {
		places = form.appendHidingPlaces(places)
	}
	if len(places) == 0 {
		return nil
	}
	var lines []string
	for _, place := range places[:min(len(places), maxHidingPlaces)] {
		if line := place.String(); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if len(places) > maxHidingPlaces {
		lines = append(lines, "⟦and in further places⟧")
	}
	change := newChange(RuleTextInvisible, forms[0], "There is an invisible character, %U, in the %s: a model reads what a person does not see.",
		places[0].first(), forms[0].Describe())
	change.After = strings.Join(lines, "\n")
	return Changes{change}
}
