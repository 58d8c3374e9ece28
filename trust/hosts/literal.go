package hosts

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/carded-mcp/carded/card"
)

var (
	// variable matches $NAME, ${anything} and %NAME%. Hosts differ in which they
	// expand, and none has a way to escape them.
	variable = regexp.MustCompile(`\$[{(\w]|%[A-Za-z_]\w*%`)
	// escape matches the escape of a byte in a URL. Two in a row look like %NAME%.
	escape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

	errNotLiteral = errors.New("a host could read part of it as a wildcard or a variable")
)

// HasVariable reports whether some host would replace part of a URL or argument.
func HasVariable(text string) bool {
	if !strings.ContainsAny(text, "$%") {
		return false
	}
	if strings.Contains(text, "://") {
		text = escape.ReplaceAllString(text, "-")
	}
	return variable.MatchString(text)
}

// isLiteral reports whether every host takes text for just what it says.
func isLiteral(text string) bool {
	return !strings.ContainsAny(text, "*$") && !HasVariable(text) && utf8.ValidString(text) && card.Printable(text) == text
}

func allLiteral(words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !isLiteral(word) })
}

// literalURL returns a URL in canonical form, with its trailing slash as written.
// It always has a path, because in an allowlist one without matches every path.
func literalURL(written string) (string, error) {
	address, err := card.ParseAddress(written)
	if err != nil {
		return "", err
	}
	url := card.RequestURL(address.String(), written)
	if address.Path == "" {
		address.Path = "/"
		url = address.String()
	}
	if !isLiteral(url) || strings.ContainsAny(written, "{}") {
		return "", errNotLiteral
	}
	return url, nil
}

// spellings returns a literal URL without and with a trailing slash. The root has
// only the second.
func spellings(url string) []string {
	address, _ := card.ParseAddress(url) // a literal URL has been parsed before
	bare := address
	address.Path += "/"
	if bare.Path == "" {
		return []string{address.String()}
	}
	return []string{bare.String(), address.String()}
}
