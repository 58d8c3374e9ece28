package card

import (
	"regexp"
	"slices"
	"strings"
)

// Steady returns a fingerprint of a tool that stays the same when only the dates and
// numbers in its titles and descriptions change. Those in its schemas' limits and
// defaults count as ever, and so do digits in a name, a URL or an IP address.
func (f Fact) Steady() Fingerprint { return fingerprintOf(f.essence().steady("")) }

// steady takes the key of the value's parent, below which "default" may be a parameter's name.
func (v value) steady(parent string) value {
	if v.isString() && (v.key == "description" || v.key == "title") {
		// Doubling the mark keeps a text that holds one apart from a text that holds a number.
		v.text = strings.ReplaceAll(v.text, "\x00", "\x00\x00")
		v.text = asciiWord.ReplaceAllStringFunc(paddedNumber.ReplaceAllString(v.text, " $1"), steadyWord)
		return v
	}
	if slices.Contains([]string{"default", "const", "enum", "_meta"}, v.key) && parent != "properties" {
		return v
	}
	v.children = slices.Clone(v.children)
	for i, child := range v.children {
		v.children[i] = child.steady(v.key)
	}
	return v
}

var (
	// paddedNumber is a day or an hour with a space in place of its first digit.
	paddedNumber = regexp.MustCompile(`  (\d)`)
	// asciiWord is all that could be one URL, address or name.
	asciiWord = regexp.MustCompile(`\S*://\S*|[\w./:@+,%?&=#~$\\-]+`)
	// varyingWord has a label, a date or number, and the punctuation after it.
	varyingWord = regexp.MustCompile(`^((?:[A-Za-z_]+=)?[~$#]?)(?:(` + number + `|` + date + `|` + clock + `|` + date + `T` + clock + `)|` + calendarName + `)([%+]?[.,:?]*)$`)
)

const (
	number = `(?:\d{1,3}(?:,\d{3}){1,4}|\d{1,13})(?:\.\d{1,9})?(?:st|nd|rd|th|[kKM])?`
	date   = `(?:\d{4}-\d\d(?:-\d\d)?|\d{4}/\d\d?/\d\d?|\d\d?[/-]\d\d?[/-]\d{2,4}|\d\d?\.\d\d?\.\d{4})`
	clock  = `\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[+-]\d\d:?\d\d|[ap]m|[AP]M)?`

	calendarName = `(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?|[AP]M|Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|` +
		`May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?`
)

func steadyWord(word string) string {
	parts := varyingWord.FindStringSubmatch(word)
	switch {
	case parts == nil:
		return word
	case parts[2] == "":
		return parts[1] + "\x00name" + parts[3]
	}
	return parts[1] + "\x00number" + parts[3]
}
