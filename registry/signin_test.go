package registry

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

func TestSignInGroupMappingText(t *testing.T) {
	for text, want := range map[string]GroupMapping{
		"security=acme:admin":             {"security", Admin, "acme"},
		"platform=operator":               {"platform", Operator, ""},
		"cn=staff,dc=example=acme:host":   {"cn=staff,dc=example", Host, "acme"},
		"acme:security team=default:host": {"acme:security team", Host, "default"},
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
	mappings := []GroupMapping{{"staff", Host, "acme"}, {"lab", Admin, "research"}, {"security", Admin, "acme"}, {"platform", Operator, ""}}
	for _, test := range []struct {
		groups, chosen string
		// An empty role is a refusal.
		role Role
		org  string
	}{
		{"", "", "", ""},
		{"Staff sales", "", "", ""},
		{"staff", "", Host, "acme"},
		{"staff", "research", "", ""},
		{"lab staff", "", Host, "acme"},
		{"lab staff", "research", Admin, "research"},
		{"lab staff security", "", Admin, "acme"},
		{"lab security", "", Admin, "research"},
		{"staff platform", "", Operator, ""},
		{"staff platform", "acme", Admin, "acme"},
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
