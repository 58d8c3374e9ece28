package card_test

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/card"
)

const (
	cardURL  = "https://acme.example/.well-known/mcp.json"
	endpoint = "https://acme.example/mcp"
)

// failer is what the helpers need of a test, a benchmark or a property.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func address(url string) card.Address { return must(card.ParseAddress(url)) }

func check[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func read(t failer, url, body string) card.Reading {
	t.Helper()
	reading, err := card.Read(url, url, []byte(body))
	if err != nil {
		t.Fatalf("Read(%.200s): %v", body, err)
	}
	return reading
}

func listing(t failer, url, body string) card.Listing {
	t.Helper()
	listings := read(t, url, body).Listings
	if len(listings) != 1 {
		t.Fatalf("%.200s has %d listings, want 1", body, len(listings))
	}
	return listings[0]
}

func merged(t failer, listings ...card.Listing) card.Surface {
	t.Helper()
	servers := card.Merge(listings)
	if len(servers) != 1 {
		t.Fatalf("the listings make %d servers, want 1", len(servers))
	}
	return servers[0]
}

func server(t failer, body string) card.Surface {
	t.Helper()
	return merged(t, read(t, cardURL, body).Listings...)
}

// acme returns the card of one remote server, with further members.
func acme(members string) string {
	return `{"name":"acme","endpoint":"` + endpoint + `"` + strings.TrimSuffix(","+members, ",") + `}`
}

// observed returns a listing as the live server would have given it.
func observed(l card.Listing) card.Listing {
	for i := range l.Facts {
		l.Facts[i].Sources = card.Observed
	}
	return l
}

// signature returns a valid signature by a repository's workflow on a day of January.
func signature(repository string, day int) card.Signature {
	return card.Signature{
		Status:   card.Valid,
		SignedAt: time.Date(2026, time.January, day, 0, 0, 0, 0, time.UTC),
		Signer: card.Signer{
			Issuer: "ci", Repository: repository, RepositoryID: "1", Workflow: repository + "/sign.yml",
			Subject: fmt.Sprintf("%s/sign.yml@v%d", repository, day),
		},
	}
}

// outline spells out servers as "name@version: kind=key …", separated by " | ".
func outline(servers []card.Surface) string {
	var all []string
	for _, s := range servers {
		words := []string{strings.TrimSuffix(s.Name+"@"+s.Version, "@") + ":"}
		for _, e := range s.Endpoints() {
			words = append(words, e.Transport+"="+e.URL)
		}
		for _, fact := range s.Facts {
			word := string(fact.Kind) + "=" + cmp.Or(fact.Key, "yes")
			if fact.Kind != card.KindEndpoint && fact.Kind != card.KindMajorVersion && word != words[len(words)-1] {
				words = append(words, word)
			}
		}
		all = append(all, strings.Join(words, " "))
	}
	return strings.Join(all, " | ")
}

// numbered joins n copies of a format, each with its number, by commas.
func numbered(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(format, "%d", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}
