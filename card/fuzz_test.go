package card_test

import (
	"errors"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
)

func FuzzRead(f *testing.F) {
	for i, tt := range families {
		f.Add(tt.document, families[(i+1)%len(families)].document)
	}
	for _, all := range keySpellings {
		f.Add(acme(all[0]), acme(all[len(all)-1]))
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, change := range card.DiffAll(checkDocument(t, before), checkDocument(t, after)) {
			if change.Message != card.Printable(change.Message) {
				t.Fatalf("the sentence is not printable: %q", change.Message)
			}
			if brief := (card.Changes{change}).Brief()[0]; len(brief.Before)+len(brief.After) > 340 {
				t.Fatalf("the brief change is long: %+v", brief)
			}
		}
	})
}

func checkDocument(t *testing.T, body string) []card.Surface {
	reading, err := card.Read(cardURL, cardURL, []byte(body))
	if _, named := errors.AsType[*card.Problem](err); err != nil && !named {
		t.Fatalf("the error is no problem: %v", err)
	}
	servers := card.Merge(reading.Listings)
	for _, s := range servers {
		var stored card.Surface
		if err := json.Unmarshal(must(json.Marshal(s)), &stored); err != nil || stored.Digest() != s.Digest() {
			t.Fatalf("the server does not survive JSON: %v", err)
		}
		for _, e := range s.Endpoints() {
			if len(s.Facts.About(card.KindEndpoint, e.Pattern().String())) == 0 {
				t.Fatalf("the endpoint %q is not found under its own pattern", e.URL)
			}
		}
	}
	if changes := card.DiffAll(servers, servers); len(changes) > 0 {
		t.Fatalf("a surface differs from itself: %v", changes)
	}
	return servers
}

func FuzzURL(f *testing.F) {
	for _, all := range spellings {
		for _, raw := range all {
			f.Add(raw)
		}
	}
	for _, tt := range templates {
		f.Add(tt.raw)
	}
	f.Fuzz(func(t *testing.T, raw string) { checkURL(t, raw) })
}

func checkURL(t failer, raw string) {
	a, err := card.ParseAddress(raw)
	if err == nil {
		if again, err := card.ParseAddress(card.RequestURL(a.String(), raw)); err != nil || again != a {
			t.Fatalf("%q gives %s, which gives %s (%v)", raw, a, again, err)
		}
		// What is dialled must be the host that was decided on.
		if u, err := url.Parse(a.String()); err != nil || u.Hostname() != strings.Trim(a.Host, "[]") || u.Port() != a.Port {
			t.Fatalf("net/url reads %s as %#v (%v)", a, u, err)
		}
	}
	pattern, err := card.ParsePattern(raw)
	if err != nil {
		return
	}
	if again, err := card.ParsePattern(card.RequestURL(pattern.String(), raw)); err != nil || again.String() != pattern.String() {
		t.Fatalf("%q gives the pattern %s, which gives %s (%v)", raw, pattern, again, err)
	}
	if filled, err := card.ParseAddress(strings.NewReplacer("{", "", "}", "").Replace(pattern.String())); err == nil {
		_, concrete := pattern.Address()
		if _, matches := pattern.Match(filled); concrete && !matches || matches && !pattern.Covers(filled) {
			t.Fatalf("%s and %s: matches is %t", pattern, filled, matches)
		}
	}
}

func FuzzCanonicalJSON(f *testing.F) {
	for text := range canonicalForms {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { checkJSON(t, text) })
}

func checkJSON(t failer, text string) {
	canonical, ok := card.Canonical(text)
	if !ok {
		return
	}
	if again, _ := card.Canonical(canonical); again != canonical {
		t.Fatalf("%s gives %s, which gives %s", text, canonical, again)
	}
	var was, is any
	if json.Unmarshal([]byte(text), &was) == nil && (json.Unmarshal([]byte(canonical), &is) != nil || !reflect.DeepEqual(was, is)) {
		t.Fatalf("%s gives %s, which is another value", text, canonical)
	}
}
