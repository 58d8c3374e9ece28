package oauthclient

import (
	"testing"

	"github.com/carded-mcp/carded/card"
)

func TestWhereAServerMayLead(t *testing.T) {
	for _, test := range []struct {
		from, to string
		allowed  bool
	}{
		{"https://a.example", "https://b.example", true},
		{"https://a.example", "http://b.example", false},
		{"https://a.example", "https://localhost", false},
		{"https://a.example", "https://[::1]", false},
		{"https://a.example", "https://10.0.0.1", false},
		{"https://10.0.0.2", "https://10.0.0.1", true},
		{"http://127.0.0.1:1", "http://localhost:2", true},
		{"http://127.0.0.1:1", "http://b.example", false},
	} {
		from, err := card.ParseAddress(test.from)
		if err != nil {
			t.Fatal(err)
		}
		if err := checkAddress(test.to, from); (err == nil) != test.allowed {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
