package fetch

import (
	"net/http"
	"strings"
	"testing"
)

func TestRefusedWithoutDialling(t *testing.T) {
	for _, tc := range []struct {
		url    string
		code   Code
		phrase string
	}{
		{"https://internal.example.com/?secret", CodeAddressBlocked, "internal.example.com is outside"},
		{"https://mapped.example.com", CodeAddressBlocked, "outside"},
		{"https://2130706433", CodeAddressBlocked, "outside"},
		{"https://192.168.0.1", CodeAddressBlocked, "outside"},
		{"http://127.0.0.1:8420", CodeAddressBlocked, "outside"},
		{"http://LocalHost.", CodeAddressBlocked, "outside"},
		{"https://[::ffff:127.0.0.1]", CodeAddressBlocked, "outside"},
		{"http://example.com", CodeInsecureURL, "HTTPS"},
		{"http://" + publicIP, CodeInsecureURL, "HTTPS"},
		{"https://absent.example.com", CodeDNSFailed, "no address"},
		{"https://secret:secret@example.com", CodeBadURL, "password"},
		{"https://[fe80::1%25eth0]", CodeBadURL, "host"},
		{"https://" + strings.Repeat("a.", 200) + "com", CodeBadURL, "host"},
		{"https:///secret", CodeBadURL, "host"},
		{"https://example.com:70000", CodeBadURL, "port"},
		{"file:///secret", CodeBadURL, "https://"},
		{"example.com", CodeBadURL, "https://"},
	} {
		t.Run(tc.url, func(t *testing.T) {
			f := newFakeNet()
			f.name("example.com", publicIP)
			f.name("internal.example.com", privateIP)
			f.name("mapped.example.com", "::ffff:"+privateIP, "64:ff9b::"+privateIP)
			f.name("2130706433", "127.0.0.1") // as the C library reads it
			c := New(f.config(t, "public"))

			_, err := c.Get(t.Context(), Request{URL: tc.url})
			wantFailure(t, err, tc.code, tc.phrase)
			if err.Error() != ErrorOf(err).Message {
				t.Errorf("Get wrapped its error: %v", err)
			}
			_, err = open(t.Context(), c.HTTP(), tc.url, nil)
			wantFailure(t, err, tc.code, tc.phrase)
			f.wantDials(t)
		})
	}
}

func TestDialsOnlyCheckedAddresses(t *testing.T) {
	f := newFakeNet()
	f.host(t, "example.com", publicIP, hello)
	f.name("example.com", privateIP, publicIP2, "::ffff:"+publicIP)

	mustGet(t, New(f.config(t, "public")), Request{URL: "https://example.com"})
	f.wantLookups(t, "example.com")
	f.wantDials(t, publicIP2+":443", publicIP+":443")
}

func TestLongDNSAnswer(t *testing.T) {
	f := newFakeNet()
	f.name("example.com", "fd00::1", "fd00::2", "fd00::3", privateIP, "10.0.0.2", "10.0.0.3")

	_, err := New(f.config(t, "10.0.0.0/8,fd00::/8")).Get(t.Context(), Request{URL: "https://example.com:8443"})
	wantFailure(t, err, CodeConnectFailed, "example.com:8443 could not be reached")
	f.wantDials(t, "[fd00::1]:8443", "[fd00::2]:8443", privateIP+":8443", "10.0.0.2:8443")
}

func TestRebinding(t *testing.T) {
	f := newFakeNet()
	f.host(t, "example.com", publicIP, func(w http.ResponseWriter, r *http.Request) {
		f.name("example.com", privateIP)
		redirectTo("https://example.com:8443")(w, r)
	})

	_, err := New(f.config(t, "public")).Get(t.Context(), Request{URL: "https://example.com"})
	wantFailure(t, err, CodeAddressBlocked, "outside")
	f.wantDials(t, publicIP+":443")
}

func TestLoopbackOnlyStaysOnTheMachine(t *testing.T) {
	f := newFakeNet()
	f.name("example.com", "127.0.0.1")
	f.route("127.0.0.1:80", serve(t, hello))
	f.route("127.0.0.1:443", serveTLS(t, hello))
	cfg := f.config(t, "loopback")
	cfg.Proxy = http.ProxyURL(mustURL(t, "http://"+privateIP))
	c := New(cfg)

	mustGet(t, c, Request{URL: "http://localhost"})
	mustGet(t, c, Request{URL: "https://127.0.0.1"})
	_, err := c.Get(t.Context(), Request{URL: "https://example.com"})
	wantFailure(t, err, CodeAddressBlocked, "outside")
	f.wantLookups(t)
	f.wantDials(t, "127.0.0.1:80", "127.0.0.1:443")
}

func TestTargetSpellings(t *testing.T) {
	for a, b := range map[string]string{
		"https://Example.COM.:0443":  "https://example.com",
		"https://bücher.example.com": "https://xn--bcher-kva.example.com",
		"http://[::ffff:7f00:1]":     "http://127.0.0.1:80",
	} {
		first, err := parseTarget(mustURL(t, a))
		second, _ := parseTarget(mustURL(t, b))
		if err != nil || first != second {
			t.Errorf("%s = %v, %v; want %v", a, first, err, second)
		}
	}
}
