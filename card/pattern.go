package card

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Pattern is an endpoint as a card lists it: an address, or a template with
// {variables} that stands for many.
type Pattern struct {
	text string
	// address has a marker in place of each variable. It is zero for a template
	// such as "{base}/mcp", which is no URL until it is filled in.
	address   Address
	variables []string
	// shape matches a location, or a URL where address is zero. It is nil when
	// the host and path have no variables.
	shape *regexp.Regexp
}

// Binding is a value that an address supplies and its pattern leaves open: a
// variable, or a query parameter that the pattern does not list.
type Binding struct {
	Name, Value string
	// InHost marks a value that was folded to lower case.
	InHost bool
	// Redirects marks a value that can lead to a different operator or route,
	// because it chooses the registrable domain or holds an escaped slash. An
	// approval must name that very value.
	Redirects bool
}

// maxVariables keeps markers to one digit. Real templates have one or two.
const maxVariables = 10

var (
	// A variable is written {name}, ${name} or {{name}}.
	variablePattern = regexp.MustCompile(`\$*\{+[A-Za-z_][\w.-]*\}+`)
	// A marker is a valid host label and path segment that canonical form leaves alone.
	markerPattern = regexp.MustCompile(markerAffix + `(\d)` + markerAffix)
)

const markerAffix = "xvarx"

// ParsePattern puts a listed endpoint in canonical form.
func ParsePattern(raw string) (Pattern, error) {
	if len(raw) > MaxURLBytes || !strings.Contains(raw, "{") || !variablePattern.MatchString(raw) {
		address, err := ParseAddress(raw)
		return Pattern{text: Reuse(raw, address.String()), address: address}, err
	}
	var p Pattern
	var markers []string
	marked := variablePattern.ReplaceAllStringFunc(trimURL(raw), func(variable string) string {
		marker := markerAffix + strconv.Itoa(len(markers)) + markerAffix
		p.variables, markers = append(p.variables, strings.Trim(variable, "${}")), append(markers, marker)
		return marker
	})
	if len(markers) > maxVariables {
		return Pattern{}, fmt.Errorf("the URL has more than %d variables", maxVariables)
	}
	// Filling the variables in must be able to give a URL.
	address, err := ParseAddress(marked)
	target := address.Location()
	if err == nil {
		p.address, marked = address, address.String()
	} else {
		marked = strings.TrimRight(marked, "/")
		if !couldBeURL(marked) {
			return Pattern{}, err
		}
		target = marked
	}
	// Canonical form drops a fragment or a user name, and any variable in it.
	if !slices.Equal(slices.Sorted(slices.Values(markerPattern.FindAllString(marked, -1))), markers) {
		return Pattern{}, errors.New("the URL has a variable in a place that cannot hold one")
	}
	p.text = markerPattern.ReplaceAllStringFunc(marked, func(marker string) string { return "{" + p.variable(marker) + "}" })
	if len(p.text) >= MaxURLBytes {
		return Pattern{}, errURLTooLong
	}
	if markerPattern.MatchString(target) {
		p.shape, err = p.compile(target)
	}
	return p, err
}

// couldBeURL reports whether a template is a URL but for a variable in place of
// its site or its port.
func couldBeURL(marked string) bool {
	if strings.ContainsAny(marked, "?#@{} \t\r\n") || !utf8.ValidString(marked) {
		return false
	}
	if strings.HasPrefix(marked, markerAffix) {
		marked = "https://" + marked
	}
	_, err := ParseAddress(markerPattern.ReplaceAllString(strings.ReplaceAll(marked, ":"+markerAffix, "."+markerAffix), "a"))
	return err == nil
}

func (p Pattern) compile(target string) (*regexp.Regexp, error) {
	return regexp.Compile("^" + markerPattern.ReplaceAllStringFunc(regexp.QuoteMeta(target), func(marker string) string {
		switch {
		case p.address.Host == "":
			return "(.+)"
		case strings.Contains(p.address.Host, marker) && p.Domain() != "":
			return "([^./:]+)"
		}
		return "([^/]+)"
	}) + "$")
}

func (p Pattern) variable(marker string) string { return p.variables[marker[len(markerAffix)]-'0'] }

func (p Pattern) String() string { return p.text }

// Variables returns the names of the variables in a canonical endpoint.
func Variables(endpoint string) []string {
	if !strings.Contains(endpoint, "{") {
		return nil
	}
	pattern, _ := ParsePattern(endpoint) // one that does not parse has none
	return pattern.variables
}

// WithoutQuery returns the pattern's text up to its query.
func (p Pattern) WithoutQuery() string {
	text, _, _ := strings.Cut(p.text, "?")
	return text
}

// Address returns the one address that p stands for, if it has no variables.
func (p Pattern) Address() (Address, bool) { return p.address, len(p.variables) == 0 }

// Location returns the one location that p matches, if there is only one.
func (p Pattern) Location() (string, bool) { return p.address.Location(), p.shape == nil }

// Domain returns the registrable domain, or "" if a variable chooses it.
func (p Pattern) Domain() string {
	domain := p.address.Domain()
	if len(p.variables) > 0 && strings.Contains(domain, markerAffix) {
		return ""
	}
	return domain
}

// Stem returns the host and the whole segments of the path before a template's first
// variable. Every location that p covers goes on from there with a slash. It is "" if a
// variable is in the host.
func (p Pattern) Stem() string {
	fixed, _, _ := strings.Cut(p.address.Location(), markerAffix)
	return fixed[:max(strings.LastIndexByte(fixed, '/'), 0)]
}

// Within reports whether the site speaks for every address that p matches.
func (p Pattern) Within(site Address) bool {
	return p.Domain() != "" && site.SpeaksFor(p.address)
}

// Covers reports whether a is at a location that p matches, whatever its scheme
// and query.
func (p Pattern) Covers(a Address) bool {
	if p.shape == nil {
		return p.address.Location() == a.Location()
	}
	return p.shape.MatchString(p.target(a))
}

func (p Pattern) target(a Address) string {
	if p.address.Host == "" {
		return a.Site() + a.Path
	}
	return a.Location()
}

// Match reports whether a is an address that p stands for, and with which
// values. The address must carry each query parameter that p fixes.
func (p Pattern) Match(a Address) ([]Binding, bool) {
	if p.address.Host != "" && (p.address.Scheme != a.Scheme || p.address.Port != a.Port) {
		return nil, false
	}
	var bindings []Binding
	if p.shape == nil {
		if p.address.Host != a.Host || p.address.Path != a.Path {
			return nil, false
		}
	} else {
		groups := p.shape.FindStringSubmatch(p.target(a))
		if groups == nil {
			return nil, false
		}
		inHost := len(markerPattern.FindAllString(p.address.Host, -1))
		// A value can choose the domain even below a fixed one, by completing a public suffix.
		otherDomain := p.Domain() != a.Domain()
		for i, text := range groups[1:] {
			text = unescape(text)
			bindings = append(bindings, Binding{
				Name: p.variables[i], Value: text, InHost: i < inHost,
				Redirects: p.address.Host == "" || i < inHost && otherDomain || strings.ContainsAny(text, `/\;`),
			})
		}
	}
	if p.address.Query == a.Query && len(p.variables) == 0 {
		return bindings, true
	}
	return p.matchQuery(a.Query, bindings)
}

func (p Pattern) matchQuery(query string, bindings []Binding) ([]Binding, bool) {
	asked := splitQuery(query)
	variables := map[string]string{}
	for _, listed := range splitQuery(p.address.Query) {
		name, text, _ := strings.Cut(listed, "=")
		if marker := markerPattern.FindString(text); marker != "" && len(p.variables) > 0 {
			// Where a variable is only part of the value, the whole parameter is left open.
			if marker == text {
				variables[name] = p.variable(marker)
			}
		} else if i := slices.Index(asked, listed); i >= 0 {
			asked = slices.Delete(asked, i, i+1)
		} else {
			return nil, false
		}
	}
	for _, parameter := range asked {
		name, text, _ := strings.Cut(parameter, "=")
		binding := Binding{Name: unescape(name), Value: unescape(text)}
		if variable, ok := variables[name]; ok {
			binding.Name = variable
		}
		bindings = append(bindings, binding)
	}
	return bindings, true
}

func unescape(canonical string) string {
	text, _ := url.PathUnescape(canonical) // canonical form has no broken escapes
	return text
}
