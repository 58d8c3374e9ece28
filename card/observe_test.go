package card_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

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

// Stored observations are found by the hash of these bytes.
func TestObservationIsStoredVerbatim(t *testing.T) {
	t.Parallel()
	const odd = `{"name":"\u0061<` + "\xff\u2028" + `","name":1.0}`
	o := card.Observation{
		Endpoint: endpoint + "?a&b", Transport: card.TransportSSE, Greeting: jsontext.Value(`{ "b": 1, "a": 2 }`), Anonymous: true,
		Lists: map[card.Kind]card.List{
			card.KindTemplate: {Whole: true}, card.KindTool: {Items: []jsontext.Value{[]byte(odd)}},
		},
		Challenge: &card.Challenge{Scheme: "bearer"},
	}
	want := `{"endpoint":"` + endpoint + `?a&b","transport":"sse","greeting":{"b":1,"a":2},"tools":{"items":[` + odd + `]},` +
		`"resource_templates":{"whole":true},"anonymous":true,"challenge":{"scheme":"bearer"}}` + "\n"
	check(t, "document", string(must(o.Marshal())), want)

	var again card.Observation
	check(t, "error", again.UnmarshalJSON([]byte(want)), nil)
	check(t, "document read back", string(must(again.Marshal())), want)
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
