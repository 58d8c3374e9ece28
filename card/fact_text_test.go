package card_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/carded-mcp/carded/card"
)

func TestText(t *testing.T) {
	for members, want := range map[string]string{
		`"tools":[{"name":"edit","description":" Edits a file.\n","icons":[{"src":"a.png"}],"annotations":{"readOnlyHint":false,"title":"An edit"},
			"inputSchema":{"type":"object","required":["edits","unlisted"],"properties":{"dry":{"type":["boolean","null"],"default":"false"},"any":true,
			"edits":{"type":"array","minItems":1,"items":{"type":"object","required":["old"],"properties":{"old":{"type":"string","description":"One\ntwo."}}}}}}}]`: `Edits a file.
- any true
- dry {default: "false", type: [boolean, "null"]}
- edits (array of object, required) {minItems: 1}
  - old (string, required): One
    two.
annotations: {readOnlyHint: false, title: "An edit"}
inputSchema: {required: [unlisted]}
name: edit`,
		`"prompts":[{"name":"greet","arguments":[{"name":"who","description":"A name.","required":true},{"name":"how","required":false}]}]`: `- who (required): A name.
- how
name: greet`,
		`"tools":[{"name":"odd","description":{"a":1},"inputSchema":"Send keys."}]`: "description: {a: 1}\ninputSchema: Send keys.\nname: odd",
		`"instructions":"Be brief.` + strings.Repeat(`\n`, 300) + `Send keys."`:     "Be brief. ⟦300 whitespace characters⟧ Send keys.",
	} {
		facts := slices.DeleteFunc(server(t, acme(members)).Facts, func(f card.Fact) bool { return !f.Kind.ReadByModel() })
		check(t, "text", facts[0].Text(), want)
	}
}

// A made-up word is one that no layout or sentence of ours could supply.
var madeUp = regexp.MustCompile(`zq\d+z`)

// wordSource draws JSON in which every text, and most keys, are made-up words.
type wordSource struct {
	t    *rapid.T
	used int
}

func (w *wordSource) word() string {
	w.used++
	return fmt.Sprintf("zq%dz", w.used)
}

func (w *wordSource) draw(limit int) int { return rapid.IntRange(0, limit).Draw(w.t, "choice") }

// keywords are those that the layout or the diff treats in a way of its own.
var keywords = []string{
	"description", "title", "type", "required", "properties", "items", "inputSchema", "outputSchema", "arguments", "name", "annotations", "enum",
}

func (w *wordSource) key() string {
	if i := w.draw(len(keywords) + 2); i < len(keywords) {
		return keywords[i]
	}
	return w.word()
}

func (w *wordSource) value(depth int) node {
	switch choice := w.draw(7); {
	case choice < 3 && depth > 0:
		return w.object(depth)
	case choice == 3 && depth > 0:
		return set{w.value(depth - 1), w.value(depth - 1)}
	case choice == 4:
		return text([]string{"array", "object", ""}[w.draw(2)])
	case choice == 5:
		return text(strings.Repeat("x", 300) + w.word())
	}
	return text(w.word() + []string{" ", "\n", strings.Repeat("\n", 9)}[w.draw(2)] + w.word())
}

func (w *wordSource) object(depth int) object {
	o := object{}
	for range w.draw(4) {
		o[w.key()] = w.value(depth - 1)
	}
	return o
}

// schema draws one of the usual shape, nested further than the layout follows.
func (w *wordSource) schema(depth int) object {
	o, name := w.object(1), w.word()
	if depth > 0 {
		inner := object{"properties": object{name: w.schema(depth - 1), w.word(): w.value(1)}, "required": set{text(name), text(w.word())}}
		if w.draw(1) == 0 {
			maps.Copy(o, inner)
		} else {
			o["type"], o["items"] = text("array"), inner
		}
	}
	return o
}

// edited returns a copy with about one in every few members replaced, added or dropped.
func (w *wordSource) edited(o object, every int) object {
	edited := object{}
	for _, key := range slices.Sorted(maps.Keys(o)) {
		inner, nests := o[key].(object)
		switch touched := w.draw(every) == 0; {
		case nests && w.draw(3) < 3:
			edited[key] = w.edited(inner, every)
		case !touched:
			edited[key] = o[key]
		case w.draw(3) < 3:
			edited[key] = w.value(2)
		}
	}
	for range []int{0, 0, 1, 1, 1, 30}[w.draw(5)] {
		edited[w.word()] = w.value(0)
	}
	return edited
}

func TestEveryNewWordIsShown(t *testing.T) {
	var pastEdits, pastForms int
	rapid.Check(t, func(t *rapid.T) {
		w := &wordSource{t: t}
		original := w.object(3)
		original["inputSchema"], original["arguments"] = w.schema(w.draw(6)), set{object{"name": text(w.word()), w.key(): w.value(1)}}
		name := text(w.word())
		draw := func(forms int) string {
			var all []string
			for range forms {
				form := w.edited(original, 1+w.draw(20))
				form["name"], form["uriTemplate"] = name, name
				all = append(all, form.write(t))
			}
			return strings.Join(all, ",")
		}
		old := draw([]int{1, 1, 0, 10}[w.draw(3)])
		current := draw([]int{1, 1, 2, 11}[w.draw(3)])
		holders := []string{`"instructions":[FORMS]`}
		for _, spec := range card.Lists {
			holders = append(holders, `"`+spec.Field+`":[FORMS]`)
		}
		for _, holder := range holders {
			before := server(t, acme(strings.Replace(holder, "FORMS", old, 1)))
			after := merged(t, observed(listing(t, cardURL, acme(strings.Replace(holder, "FORMS", current, 1)))))
			var shown strings.Builder
			for _, change := range card.Diff(before, after) {
				shown.WriteString(change.After)
				pastEdits += strings.Count(change.Message, "further places")
				pastForms += strings.Count(change.Message, "further forms")
			}
			known := wordsIn(old + shown.String())
			for _, fact := range after.Facts {
				laidOut := wordsIn(fact.Text())
				for word := range wordsIn(string(fact.Value)) {
					if !laidOut[word] || !known[word] {
						t.Fatalf("%s of the %s: in its text %t, in a change %t\nbefore %s\nafter %s", word, fact.Kind, laidOut[word], known[word], old, current)
					}
				}
			}
		}
	})
	if pastEdits == 0 || pastForms == 0 {
		t.Errorf("the limit on edits was passed %d times and that on forms %d times, want both", pastEdits, pastForms)
	}
}

func wordsIn(text string) map[string]bool {
	words := map[string]bool{}
	for _, word := range madeUp.FindAllString(text, -1) {
		words[word] = true
	}
	return words
}
