package card_test

import (
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
)

var spellings = map[string][]string{
	"https://acme.example/mcp": {
		"HTTPS://ACME.Example/mcp", "https://acme.example:443/mcp", "https://acme.example:0443/mcp", "https://acme.example:/mcp",
		"https://acme.example./mcp", "https://acme.example/mcp/", "https://acme.example/a/../mcp/.", "https://acme.example/../mcp",
		"https://acme.example/a/%2e%2E/mcp", "https://acme.example/%6dcp", "https://%61cme.example/mcp", "https://acme.example/mcp#top",
		"https://acme.example/mcp?", "https://user:secret@acme.example/mcp", " https://acme.example/mcp\r\n", "https://ａｃｍｅ。example/mcp",
	},
	"https://acme.example":                {"https://acme.example/", "https://acme.example#/mcp", "https://acme.example/a/.."},
	"https://xn--bcher-kva.example":       {"https://Bücher.example", "https://XN--BCHER-KVA.example"},
	"https://acme.example/a%2Fb/%C3%A9":   {"https://acme.example/a%2fb/é"},
	"https://acme.example/100%25":         {"https://acme.example/100%"},
	"https://acme.example?a=2&a=1&b=%26":  {"https://acme.example/?b=%26&&a=2&a=1"},
	"https://evil.example/mcp":            {"https://acme.example@evil.example/mcp"},
	"http://[::1]:8080":                   {"http://[0:0:0:0:0:0:0:1]:8080/"},
	"http://127.0.0.1":                    {"http://[::ffff:127.0.0.1]:80", "http://127.0.0.1."},
	"wss://under_score.acme.example:8443": {"WSS://Under_Score.acme.example:8443"},
}

func TestSpellingsOfOneAddress(t *testing.T) {
	for want, all := range spellings {
		for _, raw := range append(all, want) {
			check(t, raw, address(raw).String(), want)
			check(t, raw+" as a pattern", must(card.ParsePattern(raw)).String(), want)
		}
	}
}

func TestDifferentAddressesStayApart(t *testing.T) {
	seen := map[card.Address]string{}
	for _, raw := range []string{
		"https://acme.example/a/b", "http://acme.example/a/b", "https://acme.example:80/a/b", "https://www.acme.example/a/b",
		"https://acme.example/A/b", "https://acme.example/a//b", "https://acme.example/a%2Fb", "https://acme.example/a%252Fb",
		"https://acme.example/a/b;x", "https://acme.example/a/b\u00a0", "https://acme.example/a/b?x=1&x=2", "https://acme.example/a/b?x=2&x=1",
		"https://faß.example", "https://fass.example", "https://аcme.example/a/b",
	} {
		if other, taken := seen[address(raw)]; taken {
			t.Errorf("%q and %q are one address", raw, other)
		}
		seen[address(raw)] = raw
	}
}

func TestBadAddresses(t *testing.T) {
	for _, raw := range []string{
		"", "acme.example/secret", "/secret", "ftp://secret.example", "https:///secret", "https://secret..example", "https://secret example",
		`https://acme.example\@secret.example`, "https://acme.example/se\tcret", "https://acme.example/secret\x00", "https://secret%2Fa.example",
		"https://secret.example:0", "https://secret.example:65536", "https://secret.example:+1", "https://secret\xff.example",
		"http://2130706433", "http://0x7f.1", "http://127.1", "http://010.0.0.1", "http://[::1", "http://[fe80::1%25secret]", "http://[127.0.0.1]",
		"https://secret.example/" + strings.Repeat("a", card.MaxURLBytes), "https://secret.example/" + strings.Repeat("é", card.MaxURLBytes/3),
	} {
		if got, err := card.ParseAddress(raw); err == nil {
			t.Errorf("ParseAddress(%q) = %s, want an error", raw, got)
		} else if strings.Contains(err.Error(), "secret") {
			t.Errorf("the error repeats the URL: %v", err)
		}
	}
}

func TestAddressParts(t *testing.T) {
	for _, tt := range []struct{ url, location, domain string }{
		{"https://mcp.acme.co.uk/a?b=c", "mcp.acme.co.uk/a", "acme.co.uk"},
		{"http://acme.example:443/a", "acme.example/a", "acme.example"},
		{"https://a.b.github.io:8443", "a.b.github.io:8443", "b.github.io"},
		{"http://127.0.0.1:81", "127.0.0.1:81", "127.0.0.1"},
	} {
		check(t, "location of "+tt.url, address(tt.url).Location(), tt.location)
		check(t, "domain of "+tt.url, address(tt.url).Domain(), tt.domain)
	}
}

func TestRequestURLKeepsATrailingSlash(t *testing.T) {
	for written, want := range map[string]string{
		"https://ACME.example/mcp/":      "https://acme.example/mcp/",
		"https://acme.example/mcp/?a=b":  "https://acme.example/mcp/?a=b",
		"https://acme.example/mcp?a=/#/": "https://acme.example/mcp?a=/",
		"https://acme.example/":          "https://acme.example",
	} {
		check(t, written, card.RequestURL(address(written).String(), written), want)
	}
}

func TestSpeaksFor(t *testing.T) {
	for _, tt := range []struct {
		site, other string
		want        bool
	}{
		{"acme.example", "acme.example:8443", true},
		{"acme.example", "a.mcp.acme.example", true},
		{"www.acme.example", "acme.example", true},
		{"www.acme.example", "mcp.acme.example", true},
		{"docs.acme.example", "acme.example", false},
		{"docs.acme.example", "mcp.acme.example", false},
		{"acme.example", "notacme.example", false},
		{"acme.example", "acme.example.evil.example", false},
		{"github.io", "acme.github.io", false},
		{"www.github.io", "acme.github.io", false},
		{"amazonaws.com", "acme.s3.amazonaws.com", false},
		{"127.0.0.1:81", "127.0.0.1:81", true},
		{"127.0.0.1:81", "127.0.0.1:82", false},
		{"localhost:81", "localhost:82", false},
		{"localhost", "mcp.localhost", false},
	} {
		check(t, tt.site+" for "+tt.other, address("https://"+tt.site).SpeaksFor(address("https://"+tt.other)), tt.want)
	}
}
