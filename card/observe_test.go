package card_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/carded-mcp/carded/card"
)

const wholeObservation = `{"endpoint":"https://acme.example/mcp","transport":"sse","anonymous":true,
	"greeting":{"serverInfo":{"name":"acme","version":"2.1"},"instructions":"Be\u200b brief.","capabilities":{"tools":{}}},
	"tools":{"items":[{"name":"read"}],"whole":true},"prompts":{"items":[{"name":"greet"}]},
	"resource_templates":{"items":[{"uriTemplate":"file:///{path}"}]},"challenge":{"scheme":"bearer","scope":"a b"}}`

func TestReadObservation(t *testing.T) {
	t.Parallel()
	live := must(card.ReadObservation("observed", []byte(wholeObservation), card.Observed))
	for kind, want := range map[card.Kind][]string{
		card.KindEndpoint: {"https://acme.example/mcp"}, card.KindToolList: {"https://acme.example/mcp"},
		card.KindTool: {"read"}, card.KindPrompt: {"greet"}, card.KindTemplate: {"file:///{path}"},
		card.KindScope: {"a", "b"}, card.KindCapability: {"tools"}, card.KindMajorVersion: {"2"},
	} {
		check(t, string(kind), live.Facts.Of(kind).Keys(), want)
	}
	var codes []string
	for _, notice := range live.Notices() {
		codes = append(codes, notice.Code)
	}
	check(t, "notices", codes, []string{card.ProblemSSEOnly, card.ProblemInvisibleText})

	if _, err := card.ReadObservation("observed", []byte(`{"endpoint":"/mcp"}`), card.Reported); err == nil {
		t.Error("a relative endpoint was accepted")
	}
}

func FuzzReadObservation(f *testing.F) {
	f.Add([]byte(wholeObservation))
	f.Add([]byte(`{"endpoint":"../mcp","greeting":{"_meta":{"io.modelcontextprotocol/serverInfo":{"name":"a"}}}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		live, err := card.ReadObservation("observed", body, card.Reported)
		if _, isProblem := errors.AsType[*card.Problem](err); isProblem {
			return
		} else if err != nil {
			t.Fatalf("%v is no Problem", err)
		}
		if slices.ContainsFunc(live.Facts, func(fact card.Fact) bool { return fact.Sources != card.Reported }) {
			t.Errorf("the facts have the sources %v", live.Facts.Sources())
		}
		servers := card.Merge([]card.Listing{live})
		servers[0].Notices()
		if changes := card.DiffAll(servers, servers); len(changes) > 0 {
			t.Errorf("the server differs from itself: %v", changes)
		}
	})
}
