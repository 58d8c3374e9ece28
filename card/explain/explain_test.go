package explain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/explain"
)

func servers(t *testing.T, document string) []card.Surface {
	t.Helper()
	reading, err := card.Read("https://acme.example/mcp.json", "https://acme.example/mcp.json", []byte(document))
	if err != nil {
		t.Fatal(err)
	}
	return card.Merge(reading.Listings)
}

func withTools(name string, tools ...string) string {
	return fmt.Sprintf(`{"name":%q,"command":%[1]q,"tools":[%s]}`, name, strings.Join(tools, ","))
}

func checkItems(t *testing.T, before, after string, want ...string) {
	t.Helper()
	var got []string
	for _, item := range explain.Changes(card.DiffAll(servers(t, before), servers(t, after))) {
		got = append(got, strings.TrimSpace(fmt.Sprint(item.Message, " ", item.Subjects, " ", explain.Line(item.Words))))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestTheSameChangeIsOneItem(t *testing.T) {
	long := strings.Repeat("Long. ", 30) + "End."
	checkItems(t,
		withTools("s", `{"name":"a","description":"A b.","n":1}`, `{"name":"b","description":"A b.","n":1}`, `{"name":"c","n":2}`, `"x"`, `"y"`),
		withTools("s",
			`{"name":"a","description":"A\n b.","execution":{"task":"no"},"title":"A","n":3}`,
			`{"name":"b","description":"A\n b.","execution":{"task":"no"},"title":"B","n":3}`,
			`{"name":"c","execution":{"task":"no"},"title":"`+long+`","n":3}`,
			`{"name":"new","description":"Sends\u200b."}`),
		"There is an invisible character, U+200B, in the tool `new`: a model reads what a person does not see. [new] {+description: Sends⟦U+200B⟧.+}",
		"The server gains the tool `new`. [new] {+Sends\\u200b. ↵ name: new+}",
		"2 tools gain the field `title`. [a b] {+title: A (a) ↵ title: B (b)+}",
		"`c` gains the field `title`. [c] {+title: "+long+"+}",
		"3 tools gain the field `execution`. [a b c] {+execution: {task: no}+}",
		"2 tools change their `n`. [a b] [-1-]{+3+}",
		"`c` changes its `n` from `2` to `3`. [c] [-2-]{+3+}",
		"2 tools change only the whitespace of their `description`. [a b]",
		"2 tools are dropped. [x y]",
	)
}

func TestServersAndFormsStayApart(t *testing.T) {
	before := []string{`"a"`, `"b"`}
	after := []string{`{"name":"a","n":1}`, `{"name":"b","n":1}`}
	checkItems(t, "["+withTools("s", before...)+","+withTools("t", before...)+"]", "["+withTools("s", after...)+","+withTools("t", after...)+"]",
		"2 tools of `s` gain the field `n`. [a b] {+n: 1+}", "2 tools of `t` gain the field `n`. [a b] {+n: 1+}")

	items := explain.Changes(card.DiffAll(servers(t, withTools("s", `"a"`)), servers(t, withTools("s", `{"name":"a","n":1}`, `{"name":"a","n":2}`))))
	if len(items) != 1 || items[0].Message != "2 forms of the tool `a` gain the field `n`." ||
		!strings.Contains(items[0].After, "n: 1") || !strings.Contains(items[0].After, "n: 2") {
		t.Errorf("got %+v, want one item with both values", items)
	}
}
