package fetch

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
)

// localhost is never looked up, so no DNS answer can take plain HTTP off this
// machine.
const localhost = "localhost"

// maxAddrsPerFamily gives IPv4 and IPv6 each a second chance, while a long DNS
// answer can neither turn one request into a scan nor crowd out a family.
const maxAddrsPerFamily = 2

// resolve returns the allowed addresses of host, best first: at least one, or
// an Error.
func (d *dialer) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	found, err := d.lookup(ctx, host)
	if err != nil {
		return nil, err
	}
	var allowed []netip.Addr
	taken := make(map[int]int) // by address length
	for _, addr := range found {
		if !d.networks.Contains(addr) {
			continue
		}
		addr = addr.Unmap()
		if taken[addr.BitLen()] < maxAddrsPerFamily {
			taken[addr.BitLen()]++
			allowed = append(allowed, addr)
		}
	}
	if len(allowed) == 0 {
		return nil, blocked(host)
	}
	return allowed, nil
}

// lookup returns the addresses of host, unchecked.
func (d *dialer) lookup(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	if strings.EqualFold(strings.TrimSuffix(host, "."), localhost) {
		return []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.IPv6Loopback()}, nil
	}
	if d.networks.LoopbackOnly() {
		return nil, blocked(host)
	}
	addrs, err := d.resolver.LookupNetIP(ctx, "ip", host)
	if err == nil && len(addrs) > 0 {
		return addrs, nil
	}
	if e, ok := errors.AsType[*net.DNSError](err); err == nil || (ok && e.IsNotFound) {
		return nil, &Error{CodeDNSFailed, host + " has no address in DNS", err}
	}
	return nil, &Error{CodeDNSFailed, "the DNS lookup of " + host + " failed", err}
}
