package card_test

import (
	"fmt"
	"testing"

	"github.com/carded-mcp/carded/card"
)

func TestMerge(t *testing.T) {
	const a, b = " http=https://acme.example/a", " http=https://acme.example/b"
	for _, tt := range []struct {
		name      string
		documents []string
		want      string
	}{
		{"one address", []string{`{"name":"x","endpoint":"/a"}`, `[{"name":"y","version":"1","url":"/a/","scopes":["s"]}]`}, "x@1:" + a + " scope=s"},
		{"one name", []string{`{"name":"my-x","endpoint":"/a"}`, `{"name":"My X","endpoint":"/b"}`}, "my-x:" + a + b},
		{"a pointer", []string{`{"name":"x","endpoint":"/a","card":"/1.json"}`, `{"name":"y","endpoint":"/b"}`}, "x:" + a + b},
		{"the site's only server", []string{`{"name":"x","endpoint":"/a"}`, `{"name":"y","command":"y"}`}, "x:" + a + " command=y"},
		{"other names and addresses", []string{`{"name":"y","endpoint":"/a"}`, `{"name":"x","endpoint":"/b"}`}, "x:" + b + " | y:" + a},
		{"one name in a list", []string{`{"name":"x","endpoint":"/a"}`, `[{"name":"x","url":"/b"},{"name":"z","command":"z"}]`}, "x:" + a + " | x:" + b + " | z: command=z"},
		{"one address twice in a list", []string{`[{"name":"y","url":"/a"},{"name":"x","url":"/a"}]`}, "x:" + a},
		{"no name", []string{`{"remotes":["/b","/a"]}`}, "acme.example/a:" + a + b},
		{"no name but a template", []string{`{"endpoint":"{base}/a"}`}, "{base}/a: http={base}/a"},
		{"no name or address", []string{`{"command":"x"}`}, "unnamed: command=x"},
	} {
		var listings []card.Listing
		for i, document := range tt.documents {
			listings = append(listings, read(t, fmt.Sprintf("https://acme.example/%d.json", i), document).Listings...)
		}
		check(t, tt.name, outline(card.Merge(listings)), tt.want)
	}
}

func TestAListingAmongOthersNeedsEvidenceToMerge(t *testing.T) {
	own, other := listing(t, cardURL, acme("")), listing(t, endpoint+"/server-card", `{"name":"other","tools":["a"]}`).Among()
	check(t, "servers", len(card.Merge([]card.Listing{own, other})), 2)
	check(t, "servers, when found at the endpoint", len(card.Merge([]card.Listing{own, other.At(address(endpoint))})), 1)
}

func TestWhereSourcesDisagreeBothFactsStand(t *testing.T) {
	s := merged(t, listing(t, cardURL, acme(`"tools":["a","b"]`)), observed(listing(t, endpoint, acme(`"tools":["a",{"name":"b","title":"B"}]`))))
	check(t, "facts about a", len(s.Facts.About(card.KindTool, "a")), 1)
	check(t, "facts about b", len(s.Facts.About(card.KindTool, "b")), 2)
	both := card.Declared | card.Observed
	check(t, "tools", s.Summary().Tools, []card.ToolSummary{{Name: "a", Sources: both, Annotated: true}, {Name: "b", Sources: both, Annotated: true}})
}

func TestWithSignature(t *testing.T) {
	plain := listing(t, cardURL, acme(`"remotes":["/relative"],"tools":["a"]`))
	signed := plain.WithSignature(signature("acme", 1))
	check(t, "signed endpoints", signed.Signatures.Overall().Endpoints, []string{endpoint})
	check(t, "absolute endpoint", signed.Facts.About(card.KindEndpoint, endpoint).Sources(), card.Signed)
	check(t, "relative endpoint", signed.Facts.About(card.KindEndpoint, "https://acme.example/relative").Sources(), card.Declared)
	check(t, "tool", signed.Facts.Of(card.KindTool).Sources(), card.Signed)
	check(t, "the original", plain.Facts.Sources(), card.Declared)
	check(t, "digest under a new tag", plain.WithSignature(signature("acme", 2)).Digest(), signed.Digest())

	unsigned := listing(t, endpoint+"/server-card", `{"name":"a label","endpoint":"/mcp"}`)
	check(t, "name", merged(t, unsigned, signed).Name, "acme")
	for status, overall := range map[card.SignatureStatus]card.SignatureStatus{card.Invalid: card.Invalid, card.Unverifiable: card.Valid, card.Unsigned: card.Valid} {
		other := unsigned.WithSignature(card.Signature{Status: status})
		check(t, "facts when "+string(status), other.Facts, unsigned.Facts)
		check(t, "valid beside "+string(status), merged(t, signed, other).Signatures.Overall().Status, overall)
	}
}

func TestPair(t *testing.T) {
	summaries := func(document string) (all []card.Summary) {
		for _, s := range card.Merge(read(t, cardURL, document).Listings) {
			all = append(all, s.Summary())
		}
		return all
	}
	const two = `{"servers":{"a":"/a","b":"/b"}}`
	for _, tt := range []struct {
		name, before, after string
		want                []int
	}{
		{"renamed", two, `{"servers":{"b":"/b","c":"/a/"}}`, []int{1, 0}},
		{"moved", two, `{"servers":{"b":"/c"}}`, []int{1}},
		{"the address outweighs the name", two, `{"servers":{"a":"/b","b":"/a"}}`, []int{1, 0}},
		{"a name is not handed on", two, `{"servers":{"a":"/new","c":"/a"}}`, []int{-1, 0}},
		{"renamed and moved", `{"servers":{"a":"/a"}}`, `{"servers":{"c":"/c"}}`, []int{-1}},
		{"a new version of a package", `["/a",{"name":"x","package":"@a/b@1.0.0"}]`, `[{"name":"y","package":"@a/b@2.0.0"}]`, []int{1}},
		{"the only local server", `{"name":"x","command":"x"}`, `{"name":"y","command":"y"}`, []int{0}},
	} {
		check(t, tt.name, card.Pair(summaries(tt.before), summaries(tt.after)), tt.want)
	}
}
