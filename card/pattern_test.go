package card_test

import (
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
)

var templates = []struct {
	raw, text, domain string
	withinAcme        bool
}{
	{"HTTPS://{Tenant}.ACME.example:443/mcp/", "https://{Tenant}.acme.example/mcp", "acme.example", true},
	{"https://acme.example/${org}/{{repo}}", "https://acme.example/{org}/{repo}", "acme.example", true},
	{"https://acme.example/$${org}", "https://acme.example/{org}", "acme.example", true},
	{"https://acme.example/mcp?z={z}&a={a}", "https://acme.example/mcp?a={a}&z={z}", "acme.example", true},
	{"https://{prefix}acme.example/mcp", "https://{prefix}acme.example/mcp", "", false},
	{"https://acme.example{suffix}", "https://acme.example{suffix}", "", false},
	{"https://{user}.github.io/mcp", "https://{user}.github.io/mcp", "", false},
	{"https://acme.example:{port}/mcp", "https://acme.example:{port}/mcp", "", false},
	{"{base}/mcp/", "{base}/mcp", "", false},
}

func TestTemplates(t *testing.T) {
	for _, tt := range templates {
		pattern := must(card.ParsePattern(tt.raw))
		_, concrete := pattern.Address()
		check(t, "text of "+tt.raw, pattern.String(), tt.text)
		check(t, "domain of "+tt.raw, pattern.Domain(), tt.domain)
		check(t, "site of "+tt.raw, pattern.Within(address("https://acme.example")), tt.withinAcme)
		check(t, "concreteness of "+tt.raw, concrete, false)
	}
}

func TestBadTemplates(t *testing.T) {
	for _, raw := range []string{
		"see {docs}", "https://{key}@acme.example", "https://acme.example/#{a}", "https://acme.example/{a}/..",
		"https://acme.example/xvarx5xvarx#{a}", "https://acme.example" + strings.Repeat("/{a}", 11),
	} {
		if got, err := card.ParsePattern(raw); err == nil {
			t.Errorf("ParsePattern(%q) = %s, want an error", raw, got)
		}
	}
}

func TestMatch(t *testing.T) {
	const noMatch = "no match"
	// A value that redirects is marked with "!".
	for _, tt := range []struct{ pattern, url, want string }{
		{"acme.example/mcp", "acme.example/mcp", ""},
		{"acme.example/mcp", "acme.example/mcp/a", noMatch},
		{"acme.example/mcp", "acme.example:8443/mcp", noMatch},
		{"acme.example/mcp", "acme.example/mcp?tools=a%20b", "tools=a b"},
		{"acme.example/mcp?mode=read", "acme.example/mcp", noMatch},
		{"acme.example/mcp?mode=read", "acme.example/mcp?mode=write", noMatch},
		{"acme.example/mcp?mode=read", "acme.example/mcp?mode=read&mode=write", "mode=write"},
		{"acme.example/mcp?key={token}", "acme.example/mcp?key=1", "token=1"},
		{"acme.example/mcp?role=read-{area}", "acme.example/mcp?role=admin", "role=admin"},
		{"{tenant}.acme.example/{org}", "Blue.acme.example/Red", "tenant=blue org=Red"},
		{"{tenant}.acme.example/mcp", "a.b.acme.example/mcp", noMatch},
		{"{tenant}.acme.example/mcp", "evil.example/a.acme.example/mcp", noMatch},
		{"acme.example/{org}/mcp", "acme.example/a/b/mcp", noMatch},
		{"acme.example/{org}/mcp", "acme.example/..%2Fadmin/mcp", "org=../admin!"},
		{"{host}/mcp", "evil.example/mcp", "host=evil.example!"},
		{"{bucket}.{service}.amazonaws.com", "evil.s3.amazonaws.com", "bucket=evil! service=s3!"},
		{"acme.example:{port}/mcp", "acme.example:81/mcp", "port=81!"},
	} {
		bindings, ok := must(card.ParsePattern("https://" + tt.pattern)).Match(address("https://" + tt.url))
		var got []string
		for _, binding := range bindings {
			got = append(got, binding.Name+"="+binding.Value+map[bool]string{true: "!"}[binding.Redirects])
		}
		if !ok {
			got = []string{noMatch}
		}
		check(t, tt.pattern+" at "+tt.url, strings.Join(got, " "), tt.want)
	}
}

func TestCoversIgnoresSchemeAndQuery(t *testing.T) {
	asked := address("http://blue.acme.example/mcp?a=b")
	for _, raw := range []string{"https://blue.acme.example/mcp?c=d", "https://{tenant}.acme.example/mcp"} {
		pattern := must(card.ParsePattern(raw))
		_, matches := pattern.Match(asked)
		check(t, raw+" matches", matches, false)
		check(t, raw+" covers", pattern.Covers(asked), true)
		check(t, raw+" covers another path", pattern.Covers(address("https://blue.acme.example/other")), false)
	}
}
