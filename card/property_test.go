package card_test

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// TestMain makes the properties repeatable. Explore with -rapid.seed=0.
func TestMain(m *testing.M) {
	for name, setting := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, setting); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// node is JSON that can be written in any of the orders that mean the same.
type node interface{ write(t *rapid.T) string }

type (
	literal string
	object  map[string]node
	set     []node
)

func text(s string) literal { return literal(must(json.Marshal(s))) }

func (l literal) write(*rapid.T) string { return string(l) }

func (o object) write(t *rapid.T) string {
	var members []string
	for _, key := range rapid.Permutation(slices.Sorted(maps.Keys(o))).Draw(t, "keys") {
		members = append(members, string(text(key))+":"+o[key].write(t))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (s set) write(t *rapid.T) string {
	var items []string
	for _, item := range rapid.Permutation(s).Draw(t, "items") {
		items = append(items, item.write(t))
	}
	return "[" + strings.Join(items, ",") + "]"
}

func oneOf(words ...string) *rapid.Generator[node] {
	return rapid.Map(rapid.SampledFrom(words), func(word string) node { return text(word) })
}

func setOf(item *rapid.Generator[node]) *rapid.Generator[node] {
	return rapid.Map(rapid.SliceOfN(item, 0, 3), func(items []node) node { return set(items) })
}

type fields map[string]*rapid.Generator[node]

// objectOf draws objects with most of the fields.
func objectOf(all fields) *rapid.Generator[node] {
	return rapid.Custom(func(t *rapid.T) node {
		o := object{}
		for _, key := range slices.Sorted(maps.Keys(all)) {
			if rapid.IntRange(0, 3).Draw(t, "has "+key) < 3 {
				o[key] = all[key].Draw(t, key)
			}
		}
		return o
	})
}

var (
	names  = oneOf("a", "b", "c", "A\x00", "é\u202e")
	prose  = rapid.Map(rapid.StringN(0, 8, -1), func(s string) node { return text(s) })
	urls   = oneOf("/mcp", "/mcp/", "/a", "https://b.acme.example", "https://{t}.acme.example/sse")
	kinds  = oneOf("sse", "http", "streamable-http", "stdio")
	scalar = objectOf(fields{"type": setOf(oneOf("string", "null")), "enum": setOf(prose), "description": prose})
	schema = objectOf(fields{"required": setOf(names), "properties": objectOf(fields{"default": scalar, "enum": scalar, "icons": scalar})})
	offers = objectOf(fields{"name": names, "description": prose, "inputSchema": schema, "annotations": objectOf(fields{"title": prose}), "_meta": scalar})
	nested = objectOf(fields{"name": names, "version": oneOf("1.0", "2.0"), "url": urls, "transport": kinds, "scopes": setOf(names)})
	cards  = objectOf(fields{
		"name": names, "url": urls, "mcp": nested, "server": nested, "servers": setOf(nested), "auth": setOf(oneOf("none", "oauth2", "bearer")),
		"remotes": setOf(objectOf(fields{"url": urls, "type": kinds, "headers": setOf(names)})), "transports": setOf(kinds),
		"tools": setOf(offers), "prompts": setOf(offers), "scopes": setOf(names), "capabilities": setOf(names),
		"packages": setOf(oneOf("pkg:npm/a@1", "pkg:npm/a@2", "pkg:pypi/b")),
	})
)

func drawServers(t *rapid.T, document node) []card.Surface {
	return card.Merge(read(t, cardURL, document.write(t)).Listings)
}

func TestOrderChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		document := cards.Draw(t, "card")
		one, other := drawServers(t, document), drawServers(t, document)
		if !slices.EqualFunc(one, other, func(a, b card.Surface) bool { return a.Digest() == b.Digest() }) {
			t.Fatalf("the digests differ:\n%s\n%s", outline(one), outline(other))
		}
		if changes := slices.Concat(card.DiffAll(one, one), card.DiffAll(one, other)); len(changes) > 0 {
			t.Fatalf("a surface differs from itself: %v", changes)
		}
		next := drawServers(t, cards.Draw(t, "next card"))
		if a, b := card.DiffAll(one, next), card.DiffAll(other, next); !slices.Equal(a, b) {
			t.Fatalf("the diffs differ:\n%v\n%v", a, b)
		}
	})
}

func TestNoNewToolScopeOrEndpointIsSilent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, before := range drawServers(t, cards.Draw(t, "before")) {
			for _, after := range drawServers(t, cards.Draw(t, "after")) {
				changes := card.Diff(before, after)
				for _, fact := range slices.Concat(after.Facts.Of(card.KindTool), after.Facts.Of(card.KindScope), after.Facts.Of(card.KindEndpoint)) {
					flags := func(c card.Change) bool {
						return c.Effect == card.Expands && c.Kind == fact.Kind && c.Subject == fact.Key
					}
					if len(before.Facts.About(fact.Kind, fact.Key)) == 0 && !slices.ContainsFunc(changes, flags) {
						t.Fatalf("the new %s %q is not in %v", fact.Kind, fact.Key, changes)
					}
				}
			}
		}
	})
}

// edit adds, removes or replaces one member, at any depth.
func edit(t *rapid.T, o object) {
	key := rapid.SampledFrom(append(slices.Sorted(maps.Keys(o)), "unknown")).Draw(t, "key")
	inner, nests := o[key].(object)
	switch choice := rapid.IntRange(0, 3).Draw(t, "choice"); {
	case nests && choice < 2:
		edit(t, inner)
	case o[key] != nil && choice == 2:
		delete(o, key)
	default:
		o[key] = rapid.SampledFrom([]node{literal("null"), literal("false"), literal("0"), literal("[[]]"), literal(`{"x":{}}`)}).Draw(t, "value")
	}
}

func TestNoEditInsideAFactIsSilent(t *testing.T) {
	holders := []string{
		`"tools":[{"name":"a","x":FACT}]`, `"prompts":[{"name":"a","x":FACT}]`, `"resourceTemplates":[{"uriTemplate":"a:{b}","x":FACT}]`,
		`"tools":[{"name":"a","inputSchema":FACT}]`, `"remotes":[{"url":"/a","x":FACT}]`, `"packages":[{"name":"pkg:npm/a","x":FACT}]`,
		`"headers":[{"name":"a","x":FACT}]`, `"instructions":FACT`, `"capabilities":{"a":{"b":FACT}}`,
	}
	rapid.Check(t, func(t *rapid.T) {
		fact := offers.Draw(t, "fact").(object)
		before := fact.write(t)
		edit(t, fact)
		after := fact.write(t)
		for _, holder := range holders {
			was, is := server(t, acme(strings.Replace(holder, "FACT", before, 1))), server(t, acme(strings.Replace(holder, "FACT", after, 1)))
			if was.Digest() == is.Digest() || !card.Diff(was, is).Expands() {
				t.Fatalf("in %s, the edit from %s to %s is silent", holder, before, after)
			}
		}
	})
}

func TestCanonicalFormsAreIdempotent(t *testing.T) {
	pieces := func(all ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(all), 0, 8), func(drawn []string) string { return strings.Join(drawn, "") })
	}
	hosts := pieces("a", "B.", "ü", "{v}", "%41", "1", ":443")
	paths := pieces("/", ".", "%2e", "%", "25", "%2f", "a", "é", " ", "?", "&", "=", "#", "{v}", "$", "{", "}")
	purls := pieces("/", "@", "%40", "%2F", "A", "_", ".", "library/", "docker.io/", "?repository_url=", "#")
	rapid.Check(t, func(t *rapid.T) {
		checkURL(t, "https://"+hosts.Draw(t, "host")+"/"+paths.Draw(t, "path"))
		checkPackage(t, "pkg:"+rapid.SampledFrom([]string{"npm", "pypi", "docker", "oci"}).Draw(t, "type")+"/"+purls.Draw(t, "purl"))
		checkJSON(t, cards.Draw(t, "card").write(t))
		checkJSON(t, strconv.FormatFloat(rapid.Float64().Draw(t, "number"), 'e', -1, 64))
	})
}

func checkPackage(t failer, text string) {
	if pkg, err := launch.ParsePackage(text); err == nil {
		if again, err := launch.ParsePackage(pkg.String()); err != nil || again != pkg {
			t.Fatalf("%q gives %#v, which gives %#v (%v)", text, pkg, again, err)
		}
	}
}
