package card

import (
	"errors"
	"fmt"
	"net/netip"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

// MaxURLBytes is the longest URL that is read, before and after escaping.
const MaxURLBytes = 2048

// Address is a URL in canonical form: all the spellings that reach the same
// place give equal addresses. It never holds a user name or password.
type Address struct {
	Scheme string
	Host   string // lower-case ASCII; an IPv6 address has its brackets
	Port   string // empty for the scheme's default
	Path   string // empty for the root; no trailing slash
	Query  string // sorted by parameter name
}

var defaultPorts = map[string]string{"http": "80", "https": "443", "ws": "80", "wss": "443"}

// ParseAddress puts an absolute URL in canonical form. It refuses those that
// clients would take to different places, such as one with a backslash. Errors
// never repeat the URL, which may hold a credential.
func ParseAddress(raw string) (Address, error) {
	if len(raw) > MaxURLBytes {
		return Address{}, errURLTooLong
	}
	raw, _, _ = strings.Cut(trimURL(raw), "#")
	for i := range len(raw) {
		if c := raw[i]; c < ' ' || c == 0x7f || c == '\\' {
			return Address{}, errors.New("the URL has a control character or a backslash")
		}
	}
	scheme, rest, _ := strings.Cut(raw, "://")
	a := Address{Scheme: strings.ToLower(scheme)}
	defaultPort, known := defaultPorts[a.Scheme]
	if !known {
		return Address{}, errors.New("the URL must start with https:// or http://")
	}
	rest, query, _ := strings.Cut(rest, "?")
	authority := rest
	if slash := strings.IndexByte(rest, '/'); slash >= 0 {
		authority, a.Path = rest[:slash], canonicalPath(rest[slash:])
	}
	host, port, err := canonicalAuthority(authority)
	if err != nil {
		return Address{}, err
	}
	a.Host, a.Port = host, port
	if a.Port == defaultPort {
		a.Port = ""
	}
	a.Query = canonicalQuery(query)
	if len(a.Scheme)+len(a.Host)+len(a.Port)+len(a.Path)+len(a.Query)+len("://:/?") > MaxURLBytes {
		return Address{}, errURLTooLong
	}
	return a, nil
}

var errURLTooLong = fmt.Errorf("the URL is longer than %d bytes", MaxURLBytes)

// trimURL drops the white space that clients drop. They would escape any other,
// such as a no-break space, and so ask for another path.
func trimURL(raw string) string { return textproto.TrimString(raw) }

func (a Address) String() string {
	if a.Query != "" {
		return a.Site() + a.Path + "?" + a.Query
	}
	return a.Site() + a.Path
}

// RequestURL returns a canonical URL with the trailing slash that its path was
// written with, the one difference in spelling that real servers mind.
func RequestURL(canonical, written string) string {
	end := strings.IndexByte(canonical+"?", '?')
	hasPath := strings.Count(canonical[:end], "/") > len("//")
	written = trimURL(written)
	if hasPath && strings.HasSuffix(written[:strings.IndexAny(written+"?", "?#")], "/") {
		return canonical[:end] + "/" + canonical[end:]
	}
	return canonical
}

// Site returns the scheme, host and port as a URL.
func (a Address) Site() string {
	if a.Port != "" {
		return a.Scheme + "://" + a.Host + ":" + a.Port
	}
	return a.Scheme + "://" + a.Host
}

// Location is the address without its scheme and query, which is what a
// revocation matches. Ports 80 and 443 count as part of the scheme.
func (a Address) Location() string {
	if a.Port == "" || a.Port == "80" || a.Port == "443" {
		return a.Host + a.Path
	}
	return a.Host + ":" + a.Port + a.Path
}

// Domain returns the registrable domain, or the host where there is none.
func (a Address) Domain() string {
	if !a.IsMachine() {
		if domain, err := publicsuffix.EffectiveTLDPlusOne(a.Host); err == nil {
			return domain
		}
	}
	return a.Host
}

// IsMachine reports whether the host is an IP address or localhost, whose
// ports may well belong to different people.
func (a Address) IsMachine() bool {
	return a.Host == "localhost" || strings.HasSuffix(a.Host, ".localhost") ||
		strings.HasPrefix(a.Host, "[") || endsInNumber(a.Host)
}

// SpeaksFor reports whether a site at a controls the other address: the same
// host, less a leading "www.", or one below it but not across a public suffix.
func (a Address) SpeaksFor(other Address) bool {
	if a.IsMachine() || other.IsMachine() {
		return a.Host == other.Host && a.port() == other.port()
	}
	base := strings.TrimPrefix(a.Host, "www.")
	return a.Domain() == other.Domain() && (other.Host == base || strings.HasSuffix(other.Host, "."+base))
}

func (a Address) port() string {
	if a.Port != "" {
		return a.Port
	}
	return defaultPorts[a.Scheme]
}

// hostNames maps names as browsers do, and like them lets underscores through.
var hostNames = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))

var errBadHost = errors.New("the URL has no valid host")

func canonicalAuthority(authority string) (host, port string, err error) {
	host = authority[strings.LastIndexByte(authority, '@')+1:]
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host, port = host[:colon], host[colon+1:]
	}
	if port != "" {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return "", "", errors.New("the URL's port is not a number from 1 to 65535")
		}
		port = strings.TrimLeft(port, "0")
	}
	host, err = canonicalHost(host)
	return host, port, err
}

func canonicalHost(host string) (string, error) {
	if inner, ok := strings.CutPrefix(host, "["); ok {
		inner, closed := strings.CutSuffix(inner, "]")
		ip, err := netip.ParseAddr(inner)
		switch {
		case err != nil || !closed || ip.Is4() || ip.Zone() != "":
			return "", errBadHost
		case ip.Is4In6():
			return ip.Unmap().String(), nil
		}
		return "[" + ip.String() + "]", nil
	}
	if !hostBytes.holdAll(host) {
		if strings.ContainsFunc(host, func(r rune) bool { return r >= utf8.RuneSelf }) {
			ascii, err := hostNames.ToASCII(host)
			if err != nil || !utf8.ValidString(host) {
				return "", errBadHost
			}
			host = ascii
		} else {
			host = canonicalEscapes(host)
		}
		host = strings.ToLower(host)
		if !hostBytes.holdAll(host) {
			return "", errBadHost
		}
	}
	host = strings.TrimSuffix(host, ".")
	if host == "" || host[0] == '.' || host[len(host)-1] == '.' || strings.Contains(host, "..") {
		return "", errBadHost
	}
	if endsInNumber(host) {
		if _, err := netip.ParseAddr(host); err != nil {
			return "", errors.New("the URL's IP address must be four decimal numbers")
		}
	}
	return host, nil
}

// endsInNumber reports whether clients read host as an IPv4 address, which they
// also do for forms such as 0x7f.1.
func endsInNumber(host string) bool {
	last := host[strings.LastIndexByte(host, '.')+1:]
	if last == "" || last[0] > '9' {
		return false
	}
	if digits, ok := strings.CutPrefix(last, "0x"); ok {
		return strings.Trim(digits, "0123456789abcdef") == ""
	}
	return strings.Trim(last, "0123456789") == ""
}

func canonicalPath(path string) string {
	path = canonicalEscapes(path)
	if strings.Contains(path, "/.") {
		// Unlike path.Clean this keeps empty segments, which servers may tell apart.
		var kept []string
		for segment := range strings.SplitSeq(path[1:], "/") {
			switch segment {
			case ".":
			case "..":
				kept = kept[:max(len(kept)-1, 0)]
			default:
				kept = append(kept, segment)
			}
		}
		path = "/" + strings.Join(kept, "/")
	}
	return strings.TrimRight(path, "/")
}

func canonicalQuery(query string) string {
	if query == "" {
		return ""
	}
	parameters := splitQuery(canonicalEscapes(query))
	slices.SortStableFunc(parameters, func(a, b string) int {
		nameA, _, _ := strings.Cut(a, "=")
		nameB, _, _ := strings.Cut(b, "=")
		return strings.Compare(nameA, nameB)
	})
	return strings.Join(parameters, "&")
}

func splitQuery(query string) []string {
	return strings.FieldsFunc(query, func(r rune) bool { return r == '&' })
}

// canonicalEscapes decodes the escapes of unreserved characters, writes the
// others in upper case, and escapes what may not stand in a URL.
func canonicalEscapes(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf || !literal(byte(r)) }) {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c, keep := text[i], literal(text[i])
		if c == '%' && i+2 < len(text) {
			if decoded, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c, keep, i = byte(decoded), unreserved(byte(decoded)), i+2
			}
		}
		if keep {
			out = append(out, c)
		} else {
			out = fmt.Appendf(out, "%%%02X", c)
		}
	}
	return string(out)
}

func unreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '.' || c == '_' || c == '~'
}

func literal(c byte) bool {
	return unreserved(c) || strings.IndexByte("/:@!$&'()*+,;=?", c) >= 0
}

// byteSet tests text with one lookup a byte, since every decision parses a URL.
type byteSet [256]bool

var hostBytes = setOf("abcdefghijklmnopqrstuvwxyz0123456789-_.")

func setOf(members string) (set byteSet) {
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}

func (set *byteSet) holdAll(text string) bool {
	for i := range len(text) {
		if !set[text[i]] {
			return false
		}
	}
	return true
}
