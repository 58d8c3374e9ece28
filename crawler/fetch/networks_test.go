package fetch

import (
	"net/netip"
	"strings"
	"testing"
)

func TestNetworksContains(t *testing.T) {
	for _, tc := range []struct{ list, in, out string }{
		{
			list: "",
			in:   "93.184.216.34 ::ffff:93.184.216.34 64:ff9b::93.184.216.34 2606:2800::1",
			out: `0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.1 168.63.129.16 169.254.169.254 172.16.0.1 192.0.0.8
				192.0.2.1 192.168.0.1 198.18.0.1 224.0.0.1 255.255.255.255
				:: ::1 fc00::1 fe80::1 fec0::1 ff02::1 100::1 2001:db8::1 3fff::1 2606:2800::1%eth0
				::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1 ::ffff:0:10.0.0.1
				64:ff9b::127.0.0.1 64:ff9b::169.254.169.254 64:ff9b:1::1 2002:a00:1::1 2001::a00:1`,
		},
		{"loopback", "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1", "93.184.216.34 0.0.0.0 :: 64:ff9b::127.0.0.1"},
		{"public,10.0.0.0/8", "93.184.216.34 10.9.9.9 ::ffff:10.9.9.9", "127.0.0.1 192.168.0.1"},
		{"10.0.0.5,fd00::/8", "10.0.0.5 fd00::1", "10.0.0.6 93.184.216.34 fd00::1%eth0"},
	} {
		n := mustNetworks(t, tc.list)
		for want, addrs := range map[bool]string{true: tc.in, false: tc.out} {
			for addr := range strings.FieldsSeq(addrs) {
				if got := n.Contains(netip.MustParseAddr(addr)); got != want {
					t.Errorf("%q contains %s = %v, want %v", n, addr, got, want)
				}
			}
		}
		if n.Contains(netip.Addr{}) {
			t.Errorf("%q contains the zero address", n)
		}
	}
}

func TestNetworksText(t *testing.T) {
	for _, tc := range []struct {
		list, want   string
		loopbackOnly bool
	}{
		{"", "public", false},
		{" Loopback , public", "public,loopback", false},
		{"loopback", "loopback", true},
		{"127.0.0.2,::1,127.0.0.0/8", "127.0.0.2/32,::1/128,127.0.0.0/8", true},
		{"127.0.0.0/7", "126.0.0.0/7", false},
		{"loopback,10.1.2.3/8", "loopback,10.0.0.0/8", false},
		{"::ffff:10.0.0.0/104,::ffff:10.0.0.1", "10.0.0.0/8,10.0.0.1/32", false},
	} {
		n := mustNetworks(t, "192.168.0.0/16")
		if err := n.UnmarshalText([]byte(tc.list)); err != nil {
			t.Fatal(err)
		}
		if n.String() != tc.want || n.LoopbackOnly() != tc.loopbackOnly {
			t.Errorf("%q = %q, loopback only %v; want %q, %v", tc.list, n, n.LoopbackOnly(), tc.want, tc.loopbackOnly)
		}
	}
	for _, list := range []string{"private", "public,", "10.0.0.0/33", "example.com", "fe80::1%eth0", "::ffff:0.0.0.0/64"} {
		if err := new(Networks).UnmarshalText([]byte(list)); err == nil {
			t.Errorf("%q was accepted", list)
		}
	}
}
