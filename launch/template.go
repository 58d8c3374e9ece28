package launch

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
)

// Any is the term that allows any arguments, or any value of a placeholder.
const Any = "any"

const placeholderNameSyntax = `[A-Za-z_][\w-]{0,63}`

// placeholderSyntax finds {name}.
const placeholderSyntax = `\{` + placeholderNameSyntax + `\}`

var (
	// placeholderOrVariable also finds ${name}, which is a host's and not ours.
	placeholderOrVariable = regexp.MustCompile(`\$?` + placeholderSyntax)
	repeatedPlaceholder   = regexp.MustCompile(`^\{(` + placeholderNameSyntax + `)\.\.\.\}$`)
)

// part is literal text, or the name of a placeholder.
type part struct {
	text        string
	placeholder bool
}

// template is one word, in which placeholders may stand.
type template struct {
	parts []part
	// repeats means {name...}, which is then the only part.
	repeats bool
	// strict matches what the terms allow, and loose what they could be made to allow.
	// Both are nil for a literal word and for a lone placeholder.
	strict, loose *regexp.Regexp
	// narrowed names the first placeholder that is held to named values. For a lone
	// placeholder those are in values.
	narrowed string
	values   []string
}

func literalTemplate(word string) template { return template{parts: []part{{text: word}}} }

// shownTemplate reads a word of a shown command, where all but {name} is literal.
func shownTemplate(word string) template {
	var t template
	end := 0
	for _, at := range placeholderOrVariable.FindAllStringIndex(word, -1) {
		if word[at[0]] != '$' {
			t.addText(word[end:at[0]])
			t.parts, end = append(t.parts, part{word[at[0]+1 : at[1]-1], true}), at[1]
		}
	}
	t.addText(word[end:])
	if t.parts == nil {
		return literalTemplate("")
	}
	return t
}

// shownArgument also reads {name...}.
func shownArgument(word string) template {
	if groups := repeatedPlaceholder.FindStringSubmatch(word); groups != nil {
		return template{parts: []part{{groups[1], true}}, repeats: true}
	}
	return shownTemplate(word)
}

func (t *template) addText(text string) {
	switch last := len(t.parts) - 1; {
	case text == "":
	case last >= 0 && !t.parts[last].placeholder:
		t.parts[last].text += text
	default:
		t.parts = append(t.parts, part{text: text})
	}
}

func (t *template) isLiteral() bool { return len(t.parts) == 1 && !t.parts[0].placeholder }

func (t *template) names() []string {
	var names []string
	for _, p := range t.parts {
		if p.placeholder {
			names = append(names, p.text)
		}
	}
	return names
}

// fill writes the word with a value for each placeholder.
func (t *template) fill(value func(name string) string) string {
	var word strings.Builder
	for _, p := range t.parts {
		if p.placeholder {
			word.WriteString(value(p.text))
		} else {
			word.WriteString(p.text)
		}
	}
	return word.String()
}

// shown writes the word as a shown command has it.
func (t *template) shown() string {
	if t.repeats {
		return "{" + t.parts[0].text + "...}"
	}
	return t.fill(func(name string) string { return "{" + name + "}" })
}

// scope is what the terms say of placeholders in one part of a command.
type scope struct {
	values map[string][]string
	// needsValue tells the placeholders that match nothing until values names them.
	needsValue func(name string) bool
	// plainOnly keeps shell syntax out of a command that was not read.
	plainOnly bool
}

// allowed returns the values of a placeholder, if it is narrowed to some.
func (s scope) allowed(name string) (values []string, narrowed bool) {
	values = s.values[name]
	if slices.Contains(values, Any) {
		return nil, false
	}
	return values, len(values) > 0 || s.needsValue != nil && s.needsValue(name)
}

// compile prepares the template for matching.
func (t *template) compile(s scope) error {
	if t.parts == nil || t.isLiteral() {
		return nil
	}
	if len(t.parts) == 1 && !s.plainOnly {
		if values, narrowed := s.allowed(t.parts[0].text); narrowed {
			t.narrowed, t.values = t.parts[0].text, values
		}
		return nil
	}
	var strict, loose strings.Builder
	for i, p := range t.parts {
		free := regexp.QuoteMeta(p.text)
		named := free
		if p.placeholder {
			free = t.freeValue(i, s.plainOnly)
			named = free
			if values, narrowed := s.allowed(p.text); narrowed {
				named, free = oneOf(values), "(?:"+free+"|"+oneOf(values)+")"
				t.narrowed = cmp.Or(t.narrowed, p.text)
			}
		}
		strict.WriteString(named)
		loose.WriteString(free)
	}
	var strictErr, looseErr error
	t.strict, strictErr = regexp.Compile(`(?s)^` + strict.String() + `$`)
	t.loose, looseErr = regexp.Compile(`(?s)^` + loose.String() + `$`)
	if strictErr != nil || looseErr != nil {
		return errors.New("a word with a placeholder, and its values, must be valid UTF-8")
	}
	return nil
}

func oneOf(values []string) string {
	if len(values) == 0 {
		return `[^\x00-\x{10FFFF}]`
	}
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = regexp.QuoteMeta(value)
	}
	return "(?:" + strings.Join(quoted, "|") + ")"
}

// freeValue is the expression for what may fill the placeholder at a place. A value
// cannot end the part of a URL, JSON string or list that it stands in, so a password
// cannot choose the host.
func (t *template) freeValue(at int, plainOnly bool) string {
	before := (&template{parts: t.parts[:at]}).fill(func(string) string { return "_" })
	after := (&template{parts: t.parts[at+1:]}).fill(func(string) string { return "_" })
	var stops string
	_, address, inURL := strings.Cut(before, "://")
	switch {
	case !inURL || address == "" && after == "":
	case strings.ContainsAny(address, "?#"):
		stops = "&#;"
	case strings.Contains(address, "/"):
		stops = "?#"
	default:
		stops = `/\?#@`
	}
	switch literals := before + after; {
	case strings.Count(before, `"`)%2 == 1:
		stops += `"`
	case strings.Contains(literals, ";"):
		stops += ";"
	case strings.Contains(literals, ","):
		stops += ","
	}
	if plainOnly {
		chars := strings.Map(func(r rune) rune {
			if r == '-' || strings.ContainsRune(stops, r) {
				return -1
			}
			return r
		}, tokenChars)
		// It may start a word of a script, so it starts like no option, and like no file of options.
		return "[" + strings.NewReplacer("@", "", "=", "").Replace(chars) + "][" + chars + "-]*"
	}
	if stops == "" {
		return ".*"
	}
	return "[^" + regexp.QuoteMeta(stops) + "]*"
}

// matches reports whether the template stands for a word. With loosely, the
// terms' values are ignored.
func (t *template) matches(word string, loosely bool) bool {
	switch {
	case t.isLiteral():
		return word == t.parts[0].text
	case t.parts[0].placeholder && isOption(word):
		return false
	case t.strict == nil:
		return loosely || t.narrowed == "" || slices.Contains(t.values, word)
	case loosely:
		return t.loose.MatchString(word)
	}
	return t.strict.MatchString(word)
}
