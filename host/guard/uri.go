package guard

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/yosida95/uritemplate/v3"
)

const (
	// maxURIBytes bounds the work of matching a URI with every template.
	maxURIBytes = 16 << 10
	// maxDecodings is how many layers of percent-encoding a server is thought to remove.
	maxDecodings = 3
)

// readings are the forms in which some server could understand a URI, each as [fold] gives it.
// They are for refusing, where too wide a match is the safe mistake.
type readings []string

// ignoredAuthority matches a user, a port and "localhost", which parsers of URLs may drop.
var ignoredAuthority = regexp.MustCompile(`^([^:/]+:/)(?:[^/@]*@)?(?:localhost(?:/|$)|([^/]*?)(?::\d*)?(/|$))`)

func readingsOf(uri string) (all readings) {
	for range maxDecodings + 1 {
		whole := fold(uri)
		bare, _, _ := strings.Cut(strings.ReplaceAll(whole, "#", "?"), "?")
		for _, form := range []string{whole, bare, ignoredAuthority.ReplaceAllString(bare, "$1$2$3")} {
			// Dot segments stop at the scheme for some parsers, and at the authority for others.
			scheme, rest, _ := strings.Cut(form, "/")
			authority, below, _ := strings.Cut(rest, "/")
			all = append(all, form, scheme+path.Clean("/"+rest), scheme+"/"+authority+path.Clean("/"+below))
		}
		uri = decode(uri)
	}
	for i, form := range all {
		all[i] = strings.TrimSuffix(form, "/")
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

var (
	escapes = regexp.MustCompile(`(%[[:xdigit:]]{2})+`)
	slashes = regexp.MustCompile(`[/\\]+`)
)

// decode removes one layer of percent-encoding, and leaves a stray % as it is.
func decode(text string) string {
	return escapes.ReplaceAllStringFunc(text, func(escaped string) string {
		plain, _ := url.PathUnescape(escaped) // the pattern matches only valid escapes
		return plain
	})
}

// fold removes what lenient parsers ignore: case, blanks, all after a NUL, and the number
// and direction of slashes.
func fold(text string) string {
	text, _, _ = strings.Cut(text, "\x00")
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' }), "")
	return slashes.ReplaceAllString(strings.ToLower(text), "/")
}

// plainest returns the reading of a URI that stands for it where readings are looked up.
func plainest(uri string) string { return strings.TrimSuffix(fold(decode(uri)), "/") }

// pattern is what a URI template could match on a lenient server. A library would match
// only what RFC 6570 expands to, and few servers are that strict.
type pattern struct {
	// literals are the folded texts around the template's variables.
	literals []string
	// spans means that a variable is meant to hold slashes.
	spans bool
}

var (
	expression = regexp.MustCompile(`\{[^{}]*\}`)
	// spanning matches the operators and modifier that let an expression hold slashes.
	spanning = regexp.MustCompile(`\{[+#/]|\*[,}]`)
	// optionalPart matches the start of a query or a fragment.
	optionalPart = regexp.MustCompile(`\{[?&#]|[?#]`)
)

// patternOf takes a template that cannot be parsed to match all that starts as it does.
func patternOf(template string) pattern {
	if _, err := uritemplate.New(template); err != nil || template == "" {
		start, _, _ := strings.Cut(template, "{")
		return pattern{[]string{plainest(start), ""}, true}
	}
	// A query may come in any order, or not at all. One of a URI's readings is without it.
	template = optionalPart.Split(template, 2)[0]
	p := pattern{literals: expression.Split(template, -1), spans: spanning.MatchString(template)}
	for i, literal := range p.literals {
		p.literals[i] = fold(decode(literal))
	}
	last := &p.literals[len(p.literals)-1]
	*last = strings.TrimSuffix(*last, "/")
	return p
}

// covers reports whether the template matches if each variable may hold any text.
func (p pattern) covers(uri readings) bool { return slices.ContainsFunc(uri, p.matches) }

// fits is covers for a server that gives a plain variable one segment of the path.
func (p pattern) fits(uri readings) bool {
	segments := strings.Count(strings.Join(p.literals, ""), "/")
	return slices.ContainsFunc(uri, func(form string) bool {
		return p.matches(form) && (p.spans || strings.Count(form, "/") <= segments)
	})
}

func (p pattern) matches(form string) bool {
	return p.matchesExactly(form) || p.matchesExactly(form+"/")
}

func (p pattern) matchesExactly(form string) bool {
	first, last := p.literals[0], p.literals[len(p.literals)-1]
	if !strings.HasPrefix(form, first) || len(p.literals) == 1 {
		return form == first
	}
	// Around an empty variable two slashes fold into one, which both literals then share.
	rest := form[len(strings.TrimSuffix(first, "/")):]
	for _, literal := range p.literals[1 : len(p.literals)-1] {
		at := strings.Index(rest, literal)
		if at < 0 {
			return false
		}
		rest = rest[at+len(strings.TrimSuffix(literal, "/")):]
	}
	return strings.HasSuffix(rest, last)
}

// expandsTo reports whether RFC 6570 can make a URI of a template. It is for allowing.
func expandsTo(template, uri string) bool {
	start, _, _ := strings.Cut(template, "{")
	if !strings.HasPrefix(uri, start) || len(template) > maxTemplateBytes {
		return false
	}
	parsed, err := uritemplate.New(template)
	return err == nil && parsed.Regexp().MatchString(uri)
}

// maxTemplateBytes keeps the library from building a regular expression that is too large to compile.
const maxTemplateBytes = 1 << 10
