package author_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/author"
)

const endpoint = "https://www.acme.example/mcp"

func live(url, greeting string, tools ...string) author.Live {
	o := card.Observation{Endpoint: url, Greeting: jsontext.Value(greeting), Lists: map[card.Kind]card.List{}}
	for _, spec := range card.Lists {
		o.Lists[spec.Kind] = card.List{Whole: true}
	}
	if url != "" {
		o.Transport = card.TransportStreamable
	}
	for _, tool := range tools {
		o.Lists[card.KindTool] = card.List{Items: append(o.Tools().Items, jsontext.Value(tool)), Whole: true}
	}
	return author.Live{Observation: o}
}

const hello = `{"protocolVersion":"2025-11-25","serverInfo":{"name":"@acme/Issue Tracker","version":"1.2.0"}}`

type webRoot map[string][]byte

func write(t *testing.T, l author.Live, options author.Options, earlier webRoot) (author.Result, webRoot) {
	t.Helper()
	result, err := author.Write(l, options, earlier)
	if err != nil {
		t.Fatal(err)
	}
	root := webRoot{}
	for _, file := range result.Files {
		root[file.Path] = file.Body
	}
	return result, root
}

func (r webRoot) edit(t *testing.T, path, old, replacement string) {
	t.Helper()
	r.has(t, path, old)
	r[path] = []byte(strings.Replace(string(r[path]), old, replacement, 1))
}

func (r webRoot) has(t *testing.T, path string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(string(r[path]), text) {
			t.Errorf("%s lacks %s:\n%s", path, text, r[path])
		}
	}
}

func (r webRoot) equal(other webRoot) bool { return maps.EqualFunc(r, other, slices.Equal) }

func TestOrderLeavesNoTrace(t *testing.T) {
	_, first := write(t, live(endpoint, `{"capabilities":{"tools":{"a":true,"b":true},"x":{"p":1,"q":2}}}`,
		`{"name":"a","n":12345678901234567890123}`, `{"name":"b"}`), author.Options{}, nil)
	_, second := write(t, live(endpoint, `{"capabilities":{"x":{"q":2,"p":1},"tools":{"b":true,"a":true}}}`,
		`{"name":"b"}`, `{"n":12345678901234567890123,"name":"a"}`), author.Options{}, nil)
	if !first.equal(second) {
		t.Errorf("the cards differ:\n%s\n%s", first[author.CardPath], second[author.CardPath])
	}
	first.has(t, author.CardPath, "12345678901234567890123")
}

func TestNames(t *testing.T) {
	for url, want := range map[string]string{
		endpoint:                       "example.acme/issue-tracker",
		"https://a_b.acme.example/mcp": "example.acme.a-b/issue-tracker",
		"https://bücher.example/mcp":   "example.xn--bcher-kva/issue-tracker",
		"https://[2001:db8::1]/mcp":    "2001-db8-1/issue-tracker",
		"http://127.0.0.1:3000/mcp":    "localhost/issue-tracker",
	} {
		if result, _ := write(t, live(url, hello), author.Options{}, nil); result.Server.Name != want {
			t.Errorf("%s gives the name %s, want %s", url, result.Server.Name, want)
		}
	}
}

func TestLongDescriptionIsShortened(t *testing.T) {
	greeting := `{"serverInfo":{"name":"日本","description":"` + strings.Repeat(`größer\n`, 40) + `"}}`
	result, _ := write(t, live(endpoint, greeting), author.Options{}, nil)
	if s := result.Server; utf8.RuneCountInString(s.Description) > author.MaxBlurb || !strings.HasSuffix(s.Description, " größer…") ||
		s.Name != "example.acme/mcp" || s.Version != "0.0.0" || !s.Summary().ToolsKnown {
		t.Errorf("got %+v", s.Summary())
	}
}

func TestDefinitionsInsideACapabilityAreNoTools(t *testing.T) {
	greeting := `{"capabilities":{"tools":{"listChanged":true,"call":{},"old":{"description":"Gone"}}}}`
	result, _ := write(t, live(endpoint, greeting, `{"name":"a"}`), author.Options{}, nil)
	if got := result.Server.Facts.Of(card.KindTool).Keys(); !slices.Equal(got, []string{"a"}) {
		t.Errorf("the card has the tools %v", got)
	}
}

func TestRerunKeepsEdits(t *testing.T) {
	const other = `{"identifier":"urn:other","type":"text/markdown","url":"/skill.md"}`
	_, root := write(t, live(endpoint, hello, `{"name":"old"}`), author.Options{Site: "https://acme.example"},
		webRoot{author.CatalogPath: []byte(`{"specVersion":"1.0","host":{"displayName":"Acme"},"entries":[` + other + `]}`)})
	root.edit(t, author.CardPath, `"example.acme/issue-tracker"`, `"example.acme/issues", "title": "Issues", "icons": [{"src": "https://acme.example/i.png"}]`)
	root.edit(t, author.CardPath, `"@acme/Issue Tracker at acme.example"`, `"Tracks issues."`)
	root.edit(t, author.CardPath, `"_meta": {`, `"_meta": {"example.acme/tier": 1,`)
	root.edit(t, author.CardPath, `"type":`, `"headers": [{"name": "X-Region"}], "type":`)
	root.edit(t, author.PointerPath, `"name":`, `"contact": "ops", "name":`)
	root.edit(t, author.CatalogPath, `"displayName": "issue-tracker"`, `"displayName": "Mine", "tags": ["a"]`)

	// The rerun is against a development copy, and with no options.
	next := live("http://localhost:3000/mcp", strings.Replace(hello, "1.2.0", "1.3.0", 1), `{"name":"new"}`)
	result, updated := write(t, next, author.Options{}, root)
	updated.has(t, author.CardPath, `"example.acme/issues"`, `"Issues"`, "i.png", "Tracks issues.", "example.acme/tier", "X-Region", `"1.3.0"`, endpoint)
	updated.has(t, author.PointerPath, `"example.acme/issues"`, `"contact"`, endpoint, "https://acme.example/"+author.CardPath)
	updated.has(t, author.CatalogPath, "urn:other", `"Acme"`, `"Mine"`, `"tags"`)
	if n := strings.Count(string(updated[author.CatalogPath]), `"identifier"`); n != 2 {
		t.Errorf("the catalog has %d entries, want 2", n)
	}
	if tools := result.Server.Facts.Of(card.KindTool).Keys(); !slices.Equal(tools, []string{"new"}) || !result.Changes.Expands() {
		t.Errorf("got the tools %v and the changes %v", tools, result.Changes)
	}
	if _, again := write(t, next, author.Options{}, updated); !again.equal(updated) {
		t.Error("a further rerun changed the files")
	}
}

func TestRerunFollowsAMove(t *testing.T) {
	_, root := write(t, live(endpoint, hello), author.Options{}, nil)
	_, moved := write(t, live("https://new.example/mcp/", hello), author.Options{}, root)
	moved.has(t, author.CardPath, `"https://new.example/mcp/"`)
	for path, body := range moved {
		if strings.Contains(string(body), "https://www.acme.example") {
			t.Errorf("%s keeps the old address:\n%s", path, body)
		}
	}
}

func TestConflicts(t *testing.T) {
	for _, tt := range []struct{ path, body string }{
		{author.CardPath, `{"name":"theirs","tools":[{"name":"theirs"}]}`},
		{author.CardPath, `{"name":`},
		{author.CardPath, ``},
		{author.PointerPath, `{"endpoint":"https://theirs.example"}`},
		{author.PointerPath, `["theirs"]`},
		{author.CatalogPath, `{"specVersion":"2.0","entries":["theirs"]}`},
		{author.CatalogPath, `{"entries":[] /* theirs */}`},
		{author.CatalogPath, `{"theirs":1}`},
	} {
		earlier := webRoot{tt.path: []byte(tt.body)}
		_, err := author.Write(live(endpoint, hello), author.Options{}, earlier)
		if conflict, ok := errors.AsType[*author.ConflictError](err); !ok || conflict.Path != tt.path {
			t.Errorf("%s as %s: got %v, want a conflict", tt.body, tt.path, err)
		}
		if _, root := write(t, live(endpoint, hello), author.Options{Force: true}, earlier); strings.Contains(string(root[tt.path]), "theirs") {
			t.Errorf("forcing kept %s", root[tt.path])
		}
	}
}

func TestRefusals(t *testing.T) {
	partial, guarded := live(endpoint, hello), live(endpoint, hello)
	delete(partial.Lists, card.KindPrompt)
	guarded.Lists[card.KindTool], guarded.Challenge = card.List{}, &card.Challenge{}
	for want, tt := range map[string]struct {
		live    author.Live
		options author.Options
	}{
		author.ErrPartial.Error(): {live: partial},
		author.ErrSignIn.Error():  {live: guarded},
		author.ErrNoSite.Error():  {live: live("", hello)},
		"must look like":          {live(endpoint, hello), author.Options{Name: "issues"}},
		"at most 100":             {live(endpoint, hello), author.Options{Description: strings.Repeat("a", 101)}},
		"must start with https":   {live("", hello), author.Options{Endpoint: "http://acme.example/mcp"}},
		"must have no path":       {live(endpoint, hello), author.Options{Site: "https://acme.example/docs"}},
		"would hold a credential": {live(endpoint, `{"instructions":"Send a\"b"}`), author.Options{Credentials: []string{`a"b`}}},
		"too malformed":           {live: live(endpoint, hello, `7`)},
	} {
		if _, err := author.Write(tt.live, tt.options, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
