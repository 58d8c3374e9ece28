package fetch

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

// maxHostBytes is the longest name that DNS can hold. It also bounds messages,
// which quote the host.
const maxHostBytes = 253

// defaultPorts has an entry for each scheme that we speak.
var defaultPorts = map[string]string{"http": "80", "https": "443"}

// A target is a URL's origin, spelled one way so that targets compare with ==.
type target struct {
	scheme string
	host   string
	port   uint16
}

// parseTarget returns the origin of u, or an Error if u is nothing we fetch.
func parseTarget(u *url.URL) (target, error) {
	defaultPort, ok := defaultPorts[u.Scheme]
	if !ok {
		return target{}, badURL("does not begin with https:// or http://")
	}
	if u.User != nil {
		return target{}, badURL("holds a user name or password")
	}
	host, ok := canonicalHost(u.Hostname())
	if !ok {
		return target{}, badURL("has no valid host")
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPort), 10, 16)
	if err != nil || port == 0 {
		return target{}, badURL("has no valid port")
	}
	return target{scheme: u.Scheme, host: host, port: uint16(port)}, nil
}

func canonicalHost(host string) (string, bool) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap().String(), addr.Zone() == ""
	}
	// Like net/http, leave ASCII names alone: IDNA refuses underscores, which
	// real hosts have.
	if strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
		ascii, err := idna.Lookup.ToASCII(host)
		if err != nil {
			return "", false
		}
		host = ascii
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	return host, host != "" && len(host) <= maxHostBytes
}

func badURL(reason string) *Error {
	return &Error{Code: CodeBadURL, Message: "the URL " + reason}
}

func (t target) hostPort() string {
	return net.JoinHostPort(t.host, strconv.Itoa(int(t.port)))
}

// check refuses what the URL alone rules out, before any waiting or lookup. The
// dialer has the last word on addresses.
func (t target) check(allowed Networks) error {
	addr, err := netip.ParseAddr(t.host)
	if err == nil && !allowed.Contains(addr) {
		return blocked(t.host)
	}
	if t.scheme == "http" && t.host != localhost && !addr.IsLoopback() {
		return &Error{Code: CodeInsecureURL, Message: t.host + " must be fetched over HTTPS; plain HTTP is for loopback only"}
	}
	return nil
}
