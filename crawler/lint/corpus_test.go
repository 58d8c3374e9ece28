package lint_test

import (
	"bytes"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/author"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/crawler/lint"
	"github.com/carded-mcp/carded/test/testkit/need"
)

// officialValidator returns a judge of cards by the official schema file.
func officialValidator(t *testing.T) func(body []byte) error {
	t.Helper()
	schema := must(jsonschema.NewCompiler().Compile(need.TestData(t, "server-card-schema/schema.json") + "#/$defs/ServerCard"))
	return func(body []byte) error { return schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(body)))) }
}

// agree fails unless lint and the official schema judge a card alike.
func agree(t *testing.T, official func([]byte) error, name string, body []byte) (valid bool) {
	t.Helper()
	err, findings := official(body), lint.CheckSchema(body)
	if (err == nil) != (findings.Count(lint.Error) == 0) {
		t.Errorf("%s: the schema says %v, and lint says %+v", name, err, findings)
	}
	return err == nil
}

func TestSchemaAgreesOnRealCards(t *testing.T) {
	official, judged := officialValidator(t), map[bool]int{}
	for _, folder := range []string{"server-card-schema/examples", "sites", "histories", "signed-cards"} {
		err := filepath.WalkDir(need.TestData(t, folder), func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".json") {
				if body := must(os.ReadFile(path)); jsontext.Value(body).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
					judged[agree(t, official, path, body)]++
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Logf("%d valid, %d invalid", judged[true], judged[false])
	if judged[true] < 2 || judged[false] < 100 {
		t.Error("too few documents were compared")
	}
}

// full has each member that the schema names.
const full = `{"$schema":"` + author.CardSchema + `","name":"a.b/c","version":"1","title":"T","description":"D","websiteUrl":"https://a.example",
	"_meta":{"k":1},"repository":{"url":"https://a.example","source":"s","subfolder":"f","id":"1"},
	"icons":[{"src":"https://a.example/i","mimeType":"image/png","sizes":["any"],"theme":"dark"}],
	"remotes":[{"type":"sse","url":"https://a.example","supportedProtocolVersions":["v"],"variables":{"v":{` + input + `}},
		"headers":[{"name":"H",` + input + `,"variables":{"v":{` + input + `}}}]}]}`

const input = `"choices":["a"],"default":"a","description":"d","format":"string","isRequired":true,"isSecret":false,"placeholder":"p","value":"v"`

var replacements = func() []string {
	all := strings.Fields(`null true 1 [] {} [1] ["a"] [{}] {"a":1} {"a":{}} "" "a" "a/b" "a/b/c" "a_b/c" "é/c" "a/b\n" "light" "filepath"
		"number" "boolean" "streamable-http" "stdio" "http://a" "https://" "ftp://a" "https://a\u0020b" "{v}/mcp" "{1}" "{v" "^1.0" "/mcp"`)
	for _, n := range []int{100, 101, 200, 201, 255, 256} {
		all = append(all, `"a/`+strings.Repeat("b", n-2)+`"`, `"`+strings.Repeat("😀", n)+`"`)
	}
	return all
}()

// mutate replaces or removes one value, at a random depth.
func mutate(r *rand.Rand, text jsontext.Value, depth int) jsontext.Value {
	var members map[string]jsontext.Value
	var items []jsontext.Value
	switch descend := depth == 0 || r.IntN(8) > 0; {
	case descend && json.Unmarshal(text, &members) == nil && len(members) > 0:
		// The members that hold most get the most turns.
		var names []string
		for _, name := range slices.Sorted(maps.Keys(members)) {
			names = append(names, slices.Repeat([]string{name}, 1+len(members[name])/40)...)
		}
		if name := names[r.IntN(len(names))]; r.IntN(10) == 0 {
			delete(members, name)
		} else {
			members[name] = mutate(r, members[name], depth+1)
		}
		return must(json.Marshal(members, json.Deterministic(true)))
	case descend && json.Unmarshal(text, &items) == nil && len(items) > 0:
		items[0] = mutate(r, items[0], depth+1)
		return must(json.Marshal(items))
	}
	return jsontext.Value(replacements[r.IntN(len(replacements))])
}

func TestSchemaAgreesOnMutations(t *testing.T) {
	official, r, judged := officialValidator(t), rand.New(rand.NewPCG(1, 2)), map[bool]int{}
	for range 10_000 {
		body := mutate(r, jsontext.Value(full), 0)
		judged[agree(t, official, string(body), body)]++
		if t.Failed() {
			return
		}
	}
	t.Logf("%d valid, %d invalid", judged[true], judged[false])
	if min(judged[true], judged[false]) < 1000 {
		t.Error("the mutations are one-sided")
	}
}

func TestWrittenCardPassesTheOfficialSchema(t *testing.T) {
	official, whole, long := officialValidator(t), map[card.Kind]card.List{}, strings.Repeat("Lång ", 100)
	for _, spec := range card.Lists {
		whole[spec.Kind] = card.List{Whole: true}
	}
	for _, greeting := range []string{
		`{}`,
		`{"supportedVersions":["2026-07-28"],"serverInfo":{"name":"` + long + `","title":"` + long + `","version":"` + long + `"}}`,
	} {
		for _, options := range []author.Options{{Site: "https://acme.example"}, {Endpoint: "https://[2001:db8::1]:8443/a b/sse"}} {
			live := author.Live{Observation: card.Observation{Greeting: []byte(greeting), Lists: whole}}
			if err := official(must(author.Write(live, options, nil)).Files[0].Body); err != nil {
				t.Errorf("%.40s with %+v: %v", greeting, options, err)
			}
		}
	}
}

func TestRealSitesRaiseNoFalseAlarm(t *testing.T) {
	for _, entry := range must(os.ReadDir(need.TestData(t, "sites"))) {
		if !entry.IsDir() {
			continue
		}
		for _, finding := range checkFiles(t, crawler.Files{Root: os.DirFS(need.TestData(t, "sites/"+entry.Name()))}) {
			if finding.Code == "secret" || !slices.Contains(lint.Codes(), finding.Code) {
				t.Errorf("%s: %+v", entry.Name(), finding)
			}
		}
	}
}
