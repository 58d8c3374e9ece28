package signin

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
)

func TestSignInMappingText(t *testing.T) {
	for text, want := range map[string]Mapping{
		"security=acme:admin":             {"security", v1.Admin, "acme"},
		"platform=operator":               {"platform", v1.Operator, ""},
		"cn=staff,dc=example=acme:host":   {"cn=staff,dc=example", v1.Host, "acme"},
		"acme:security team=default:host": {"acme:security team", v1.Host, "default"},
	} {
		var got Mapping
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "staff", "staff=", "=operator", "staff=admin", "staff=:admin", "staff=acme", "staff=acme:operator", "staff=acme:publisher", "staff=Acme:admin"} {
		if new(Mapping).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestSignInMapsGroups(t *testing.T) {
	mappings := []Mapping{{"staff", v1.Host, "acme"}, {"lab", v1.Admin, "research"}, {"security", v1.Admin, "acme"}, {"platform", v1.Operator, ""}}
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
		places := append(placesOf(Mappings{Groups: mappings}.fitting(person{groups: strings.Fields(test.groups)}), test.chosen), place{})
		if places[0] != (place{test.role, test.org}) || test.chosen != "" && len(places) > 2 {
			t.Errorf("%+v: got %v", test, places)
		}
	}
}

func TestOnlyItsOwnClaimFitsAMapping(t *testing.T) {
	admin := func(value string) []Mapping { return []Mapping{{value, v1.Admin, "acme"}} }
	config := OIDC{GroupsClaim: "groups", RolesClaim: "roles", Mappings: Mappings{admin("staff"), admin("Curator"), admin("kim@acme.example"), admin("acme.example")}}
	for _, test := range []struct {
		token, userInfo string
		fits            bool
	}{
		{`"email":"Kim@ACME.example","email_verified":true`, ``, true},
		{`"email":"kim@acme.example","xms_edov":true`, ``, true},
		{`"email":"kim@acme.example"`, `"email":"kim@acme.example","email_verified":true`, true},
		{`"hd":"ACME.example"`, ``, true},
		{`"roles":["Curator"]`, ``, true},
		{`"name":"Kim"`, `"groups":["staff"]`, true},
		{`"groups":[]`, `"groups":["staff"]`, false},
		{`"email":"kim@acme.example","preferred_username":"kim@acme.example"`, ``, false},
		{`"email":"\u212aim@acme.example","email_verified":true`, ``, false},
		{`"email":"kim@acme.example"`, `"email":"other@acme.example","email_verified":true`, false},
		{`"email_verified":true`, `"email":"kim@acme.example"`, false},
		{`"email":"lee@acme.example","email_verified":true`, ``, false},
		{`"groups":["Curator","kim@acme.example","acme.example"],"roles":["staff"]`, ``, false},
	} {
		var token, info claims
		if err := errors.Join(json.Unmarshal([]byte(`{"sub":"s",`+test.token+`}`), &token), json.Unmarshal([]byte(`{`+test.userInfo+`}`), &info)); err != nil {
			t.Fatal(err)
		}
		if who, err := token.completedBy(info).person(config); err != nil || (len(config.fitting(who)) > 0) != test.fits {
			t.Errorf("%+v: got %+v, %v", test, who, err)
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
		{`"groups":null,"email":"e"`, "groups", "e (#043a7187)", nil},
		{`"name":"Kim\nLee","preferred_username":"k"`, "groups", `Kim\nLee, k (#043a7187)`, nil},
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
		if got, err := c.person(OIDC{GroupsClaim: test.groupsClaim}); err != nil || got.name != test.name || !slices.Equal(got.groups, test.groups) {
			t.Errorf("%+v: got %+v, %v", test, got, err)
		}
	}
}
