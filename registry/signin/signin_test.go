package signin

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
)

func TestSignInGroupMappingText(t *testing.T) {
	for text, want := range map[string]GroupMapping{
		"security=acme:admin":             {"security", v1.Admin, "acme"},
		"platform=operator":               {"platform", v1.Operator, ""},
		"cn=staff,dc=example=acme:host":   {"cn=staff,dc=example", v1.Host, "acme"},
		"acme:security team=default:host": {"acme:security team", v1.Host, "default"},
	} {
		var got GroupMapping
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "staff", "staff=", "=operator", "staff=admin", "staff=:admin", "staff=acme", "staff=acme:operator", "staff=acme:publisher", "staff=Acme:admin"} {
		if new(GroupMapping).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestSignInMapsGroups(t *testing.T) {
	mappings := []GroupMapping{{"staff", v1.Host, "acme"}, {"lab", v1.Admin, "research"}, {"security", v1.Admin, "acme"}, {"platform", v1.Operator, ""}}
	for _, test := range []struct {
		groups, chosen string
		// An empty role is a refusal.
		role v1.Role
		org  string
	}{
		{"", "", "", ""},
		{"Staff sales", "", "", ""},
		{"staff", "", v1.Host, "acme"},
		{"staff", "research", "", ""},
		{"lab staff", "", v1.Host, "acme"},
		{"lab staff", "research", v1.Admin, "research"},
		{"lab staff security", "", v1.Admin, "acme"},
		{"lab security", "", v1.Admin, "research"},
		{"staff platform", "", v1.Operator, ""},
		{"staff platform", "acme", v1.Admin, "acme"},
	} {
		role, org, err := mapGroups(mappings, strings.Fields(test.groups), test.chosen)
		if role != test.role || org != test.org || (err != nil) != (test.role == "") {
			t.Errorf("%+v: got %q in %q, %v", test, role, org, err)
		}
	}
}

func TestSignInReadsClaims(t *testing.T) {
	for _, test := range []struct {
		payload, groupsClaim, name string
		groups                     []string
	}{
		{`"groups":["a","b"],"email":"e","email_verified":true`, "groups", "e", []string{"a", "b"}},
		{`"groups":"a b","email":"e","email_verified":"true"`, "groups", "e", []string{"a b"}},
		{`"groups":null,"email":"e"`, "groups", "s", nil},
		{`"groups":["a",1],"email":"e","email_verified":"false"`, "groups", "s", nil},
		{`"groups":{"a":true},"email_verified":true`, "groups", "s", nil},
		{`"realm":{"access":{"roles":["a"]}}`, "realm.access.roles", "s", []string{"a"}},
		{`"realm":["a"]`, "realm.roles", "s", nil},
		{`"https://acme.example/groups":["a"]`, "https://acme.example/groups", "s", []string{"a"}},
	} {
		var c claims
		if err := json.Unmarshal([]byte(`{"sub":"s",`+test.payload+`}`), &c); err != nil {
			t.Fatal(err)
		}
		if got, err := c.person(test.groupsClaim); err != nil || got.name != test.name || !slices.Equal(got.groups, test.groups) {
			t.Errorf("%+v: got %+v, %v", test, got, err)
		}
	}
}
