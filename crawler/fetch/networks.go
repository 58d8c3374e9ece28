package fetch

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"code.dny.dev/ssrf"
)

// azurePlatform is where an Azure machine finds its own configuration. Unlike
// other clouds' metadata services it lies in no special-purpose range.
var azurePlatform = netip.MustParsePrefix("168.63.129.16/32")

// publicGuard refuses all of IANA's special-purpose ranges.
var publicGuard = ssrf.New(ssrf.WithDeniedV4Prefixes(azurePlatform))

// Networks is a set of IP addresses that may be reached, on any port. The zero
// value holds the public addresses.
type Networks struct {
	noPublic bool // negated for the sake of the zero value
	loopback bool
	prefixes []netip.Prefix
}

// ParseNetworks reads a comma-separated list of "public", "loopback", CIDR
// ranges and single addresses. The set holds only what the list names; an empty
// list means "public".
func ParseNetworks(list string) (Networks, error) {
	if strings.TrimSpace(list) == "" {
		return Networks{}, nil
	}
	n := Networks{noPublic: true}
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		switch strings.ToLower(item) {
		case "public":
			n.noPublic = false
		case "loopback":
			n.loopback = true
		default:
			prefix, ok := parsePrefix(item)
			if !ok {
				return Networks{}, fmt.Errorf(`network %q is not "public", "loopback", a CIDR range or an IP address`, item)
			}
			n.prefixes = append(n.prefixes, prefix)
		}
	}
	return n, nil
}

// parsePrefix reads a range or a single address. IPv4-mapped ones become IPv4,
// the form in which addresses are compared.
func parsePrefix(s string) (netip.Prefix, bool) {
	if addr, err := netip.ParseAddr(s); err == nil {
		return netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()), addr.Zone() == ""
	}
	prefix, err := netip.ParsePrefix(s)
	if prefix.Addr().Is4In6() {
		const mappingBits = 96
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-mappingBits)
	}
	return prefix.Masked(), err == nil && prefix.IsValid()
}

// UnmarshalText replaces n with the set that [ParseNetworks] reads from text.
func (n *Networks) UnmarshalText(text []byte) error {
	parsed, err := ParseNetworks(string(text))
	if err != nil {
		return err
	}
	*n = parsed
	return nil
}

// String returns the set as a list that [ParseNetworks] reads.
func (n Networks) String() string {
	var items []string
	if !n.noPublic {
		items = append(items, "public")
	}
	if n.loopback {
		items = append(items, "loopback")
	}
	for _, prefix := range n.prefixes {
		items = append(items, prefix.String())
	}
	return strings.Join(items, ",")
}

// Contains reports whether addr may be reached. An IPv4-mapped address counts
// as the IPv4 address it stands for. One with a zone is in no set.
func (n Networks) Contains(addr netip.Addr) bool {
	if !addr.IsValid() || addr.Zone() != "" {
		return false
	}
	addr = addr.Unmap()
	if (n.loopback && addr.IsLoopback()) || (!n.noPublic && isPublic(addr)) {
		return true
	}
	return slices.ContainsFunc(n.prefixes, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// LoopbackOnly reports whether the set stays within this machine. A Client with
// such a set sends nothing off the machine, not even a DNS query.
func (n Networks) LoopbackOnly() bool {
	return n.noPublic && !slices.ContainsFunc(n.prefixes, leavesLoopback)
}

// leavesLoopback reports whether a masked prefix holds other addresses than
// loopback ones. One wider than 127.0.0.0/8 or ::1 starts below them.
func leavesLoopback(p netip.Prefix) bool { return !p.Addr().IsLoopback() }

// isPublic judges a NAT64 address by the IPv4 address inside it, since that is
// how an IPv6-only machine reaches most sites. 6to4 and Teredo are never public.
func isPublic(addr netip.Addr) bool {
	if ssrf.IPv6NAT64Prefix.Contains(addr) {
		b := addr.As16()
		addr = netip.AddrFrom4([4]byte(b[12:]))
	}
	return publicGuard.SafeAddr(addr) == nil
}
