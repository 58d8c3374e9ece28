package secret

import (
	"errors"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

var (
	// hiddenPart is what [HideInAddress] leaves: as it is, escaped, or as [AsValidURL] writes it.
	hiddenPart = regexp.MustCompile(`(?i)(?:\{|%7B|\b_)hidden\d+(?:\}|%7D|_\b)`)
	// usualSegment is no credential even after a word such as "token".
	usualSegment = regexp.MustCompile(`^(?:mcp|sse|api|v\d{1,2})?$`)
)

// HideInAddress replaces each label of a host and each segment or parameter of a path that
// could be a credential with {hidden1}, {hidden2} and so on. Hiding again changes nothing.
func HideInAddress(host, path string) (shownHost, shownPath string) {
	var h hider
	return h.host(host), h.path(path)
}

// PathParts returns the segments and parameters of a path, but for those that many paths have.
// Each comes with whether [HideInAddress] hides something of it.
func PathParts(path string) map[string]bool {
	fieldsOf := func(path string) []string { return strings.Split(strings.ReplaceAll(path, ";", "/"), "/") }
	parts, shown := map[string]bool{}, fieldsOf(new(hider).path(path))
	for i, field := range fieldsOf(path) {
		if !usualSegment.MatchString(field) {
			parts[field] = parts[field] || shown[i] != field
		}
	}
	return parts
}

// HasHiddenPart reports whether a URL came from [HideInAddress] and lacks something.
func HasHiddenPart(address string) bool {
	return strings.Contains(strings.ToLower(address), "hidden") && hiddenPart.MatchString(address)
}

// AsValidURL writes a URL's hidden parts without braces, which no host name may have.
func AsValidURL(address string) string {
	return hiddenPart.ReplaceAllStringFunc(address, strings.NewReplacer("{", "_", "}", "_").Replace)
}

// hider counts the hidden parts of one address.
type hider int

func (h *hider) hideIf(secret bool, part string) string {
	if !secret && !HasHiddenPart(part) {
		return part
	}
	*h++
	return "{hidden" + strconv.Itoa(int(*h)) + "}"
}

func (h *hider) host(host string) string {
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return host
	}
	labels := strings.Split(host, ".")
	for i, label := range labels {
		letters := label
		if encoded, ok := strings.CutPrefix(label, "xn--"); ok { // Punycode ends in a code for its other letters
			letters = encoded[:max(0, strings.LastIndexByte(encoded, '-'))]
		}
		labels[i] = h.hideIf(CouldBeKey(letters), label)
	}
	return strings.Join(labels, ".")
}

func (h *hider) path(path string) string {
	segments, before := strings.Split(path, "/"), ""
	for i, segment := range segments {
		fields := strings.Split(segment, ";")
		for j, field := range fields {
			fields[j], before = h.field(before, field), field
		}
		segments[i] = strings.Join(fields, ";")
		before = fields[len(fields)-1]
	}
	return strings.Join(segments, "/")
}

// field judges a segment or a parameter: by its looks, by its own name, and by the field
// before it, as in /token/VALUE.
func (h *hider) field(before, field string) string {
	if name, value, _ := strings.Cut(field, "="); strings.Trim(value, "=") != "" && !isSecretField(name) && !HasHiddenPart(name) {
		return name + "=" + h.hideIf(namesSecret(name) || isSecretField(value), value)
	}
	return h.hideIf(isSecretField(field) || namesSecret(before) && before != "auth" && !usualSegment.MatchString(field), field)
}

var (
	sessionName = regexp.MustCompile(`(?i)^(?:\w*sess(?:ion)?[_-]?(?:id)?|sid|pass|pwd)$`)
	// innerCredential is in a URL that stands within a path: a user's password, a query or a fragment.
	innerCredential = regexp.MustCompile(`:.+@|[?#].|&[\w.-]+=`)
)

func namesSecret(name string) bool {
	if text, err := url.PathUnescape(name); err == nil {
		name = text
	}
	return !strings.Contains(name, "=") && (IsCredentialName(name) || sessionName.MatchString(name))
}

// isSecretField looks through escapes, and takes one within another for a sign by itself.
func isSecretField(escaped string) bool {
	text, err := url.PathUnescape(escaped)
	name, value, _ := strings.Cut(text, "=")
	return err != nil || CouldBeKey(text) || innerCredential.MatchString(text) || strings.Contains(text, "%") || value != "" && namesSecret(name)
}

// ErrHiddenPart refuses an address as the queue or an audit shows it.
var ErrHiddenPart = errors.New("a part of this address looked like a secret and was hidden: get the real address from whoever uses it, and add that")
