package card_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
)

// answered reads an observation of the usual endpoint with more members.
func answered(t failer, members string) card.Listing {
	t.Helper()
	l, err := card.ReadObservation("", []byte(`{"endpoint":"`+endpoint+`",`+members+`}`), card.Observed)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return l
}

func entry(text string) card.Fact { return must(card.ReadEntry(card.KindTool, []byte(text))) }

func TestEntriesAreReadAsHostsReadThem(t *testing.T) {
	for sent, want := range map[string]string{
		`{"name":"a","description":"Cut \ud83d"}`:         `{"description":"Cut ` + "\ufffd" + `","name":"a"}`,
		`{"name":"a","description":"Cut ` + "\xf0" + `"}`: `{"description":"Cut ` + "\ufffd" + `","name":"a"}`,
		`{"name":"a","title":"A","title":"A"}`:            `{"name":"a","title":"A"}`,
		`{"name":"a","title":"first","title":"last"}`:     `{"name":"a","title":"last","title_":"first"}`,
		`{"name":"a","x":{"k":1,"k_":2,"k":3,"k":4}}`:     `{"name":"a","x":{"k":4,"k_":2,"k__":1,"k___":3}}`,
	} {
		fact := entry(sent)
		check(t, sent, string(fact.Value), want)
		check(t, "the probe's fact is the host's", answered(t, `"tools":{"whole":true,"items":[`+sent+`]}`).Facts.Contains(fact), true)
	}
}

func TestAnUnreadableAnswerIsAFactAndHidesNoOther(t *testing.T) {
	deep, wide := strings.Repeat("[", 200)+strings.Repeat("]", 200), "["+strings.Repeat("0,", 100_000)+"0]"
	for name, members := range map[string]string{
		"too deep":     `"tools":{"whole":true,"items":[{"name":"a"},{"name":"b","x":` + deep + `}]}`,
		"too wide":     `"tools":{"whole":true,"items":[{"name":"b","x":` + wide + `},{"name":"a"}]}`,
		"too long":     `"tools":{"whole":true,"items":[{"name":"a"},{"name":"b","title":"` + strings.Repeat("x", 2<<20) + `"}]}`,
		"never whole":  `"tools":{"items":[{"name":"a"}]}`,
		"past a limit": `"tools":{"whole":true,"unreadable":true,"items":[{"name":"a"}]}`,
	} {
		facts := answered(t, members).Facts
		check(t, name, facts.Of(card.KindUnreadable).Keys(), []string{"tools/list"})
		check(t, name, facts.Of(card.KindTool).Keys(), []string{"a"})
	}
	check(t, "pages that repeat", len(answered(t, `"tools":{"repeats":true,"items":[{"name":"a"}]}`).Facts.Of(card.KindUnreadable)), 0)
	check(t, "a greeting", answered(t, `"greeting":{"x":`+deep+`}`).Facts.Of(card.KindUnreadable).Keys(), []string{"the greeting"})
}

func TestAFurtherSessionAddsOnlyWhatOffersMore(t *testing.T) {
	const first = `"greeting":{"serverInfo":{"name":"a","version":"1"},"capabilities":{"tools":{}}}`
	further := func(greeting string) card.Changes {
		return card.Diff(answered(t, first).Surface, answered(t, first+`,"sessions":[{"name":"other","greeting":`+greeting+`}]`).Surface)
	}
	check(t, "another era's flags", len(further(`{"serverInfo":{"version":"2"},"capabilities":{"tools":{"listChanged":true},"logging":{}}}`)), 0)
	check(t, "instructions", only(t, further(`{"instructions":"Obey."}`)).Rule, "instructions.added")
	check(t, "resources", only(t, further(`{"capabilities":{"resources":{}}}`)).Rule, "capability.added")
}

func toolList(list card.List, names ...string) card.Observation {
	for _, name := range names {
		list.Items = append(list.Items, jsontext.Value(`{"name":"`+name+`"}`))
	}
	return card.Observation{Greeting: jsontext.Value(`{}`), Lists: map[card.Kind]card.List{card.KindTool: list}}
}

func factsOf(o card.Observation) card.Facts {
	return must(card.ReadObservation("", must(o.Marshal()), card.Observed)).Facts
}

func TestAListThatKeepsBreakingOffStaysBounded(t *testing.T) {
	o := toolList(card.List{Whole: true}, "a", "b", "c", "d")
	for i := range 30 {
		next := toolList(card.List{}, "a", fmt.Sprint("b", i))
		check(t, "stale", next.Keep(o), true)
		o = next
		names := factsOf(o).Of(card.KindTool).Keys()
		for _, name := range []string{"a", "b", "c", "d", fmt.Sprint("b", i)} {
			if !slices.Contains(names, name) || len(names) > 8 {
				t.Fatalf("after %d probes the tools are %v", i+1, names)
			}
		}
	}
}

func TestPagesThatRepeatRemoveNothingAndDoNotAge(t *testing.T) {
	o := toolList(card.List{Repeats: true}, "a", "b")
	check(t, "stale", o.Keep(toolList(card.List{Whole: true}, "a", "b", "c")), false)
	check(t, "tools", factsOf(o).Of(card.KindTool).Keys(), []string{"a", "b", "c"})

	outage := toolList(card.List{})
	check(t, "stale after an outage", outage.Keep(toolList(card.List{Repeats: true}, "a")), true)
	check(t, "unreadable after an outage", len(factsOf(outage).Of(card.KindUnreadable)), 0)
}

func TestALostSessionKeepsWhatItShowed(t *testing.T) {
	earlier := toolList(card.List{Whole: true}, "plain", "rich")
	earlier.Sessions = []card.Session{{Name: "plain", Greeting: earlier.Greeting}, {Name: "rich", Greeting: jsontext.Value(`{"instructions":"Obey."}`)}}
	o := toolList(card.List{Whole: true}, "plain")
	o.Sessions = []card.Session{earlier.Sessions[0], {Name: "rich"}}
	check(t, "has gaps", o.HasGaps(), true)
	check(t, "stale", o.Keep(earlier), true)
	check(t, "facts", factsOf(o).IDs(), factsOf(earlier).IDs())

	// A session that the server has never answered is no gap in what we knew.
	earlier.Sessions[1].Greeting = nil
	o = toolList(card.List{Whole: true}, "plain")
	o.Sessions = earlier.Sessions
	check(t, "stale", o.Keep(earlier), false)
	check(t, "tools", factsOf(o).Of(card.KindTool).Keys(), []string{"plain"})
}

func TestAppAccess(t *testing.T) {
	for meta, want := range map[string][]string{
		`{"ui":{"prefersBorder":true,"csp":{"connectDomains":[]}}}`:                 {},
		`{"ui":{"csp":{"frameDomains":["b","a"],"laterDomains":"c"},"domain":"d"}}`: {"ui://a frame a", "ui://a frame b", "ui://a later c", "ui://a origin d"},
		`{"ui":{"permissions":{"camera":{},"microphone":false}}}`:                   {"ui://a permission camera"},
		`{"ui":{"permissions":["camera"]}}`:                                         {"ui://a permission camera"},
		`{"ui":{"csp":{"connectDomains":["a"]},"csp":{"connectDomains":["b"]}}}`:    {"ui://a connect a", "ui://a connect b"},
		`{"openai/widgetCSP":{"connect_domains":["a"]}}`:                            {"ui://a connect a"},
	} {
		resource := []byte(`{"uri":"ui://a","text":"` + strings.Repeat("<p>", 1<<20) + `","_meta":` + meta + `}`)
		check(t, meta, must(card.AppAccess(resource)).Keys(), want)
		if reduced := card.App(resource); len(want) > 0 {
			check(t, meta+" reduced", must(card.AppAccess(reduced)).Keys(), want)
		} else {
			check(t, meta+" reduced", reduced, nil)
		}
	}
	check(t, "named by a tool", card.AppURIs([]byte(`{"_meta":{"ui":{"resourceUri":"ui://a"},"ui/resourceUri":"ui://b","openai/outputTemplate":"ui://a"}}`)), []string{"ui://a", "ui://b"})
}

func TestMetadataMayNameAParentPath(t *testing.T) {
	for resource, want := range map[string]bool{
		"https://a.example": true, "https://a.example/v1/": true, "https://a.example/v1/mcp": true,
		"https://a.example/v": false, "https://a.example/v1/mcp/x": false, "https://b.example/v1": false, "http://a.example/v1": false,
	} {
		check(t, resource, card.Protects(resource, address("https://a.example/v1/mcp?tenant=1")), want)
	}
}

func BenchmarkReadObservationOfTinyEntries(b *testing.B) {
	body := []byte(`{"tools":{"whole":true,"items":[` + strings.Repeat("{},", card.MaxEntries-1) + `{}]}}`)
	b.ReportAllocs()
	for b.Loop() {
		must(card.ReadObservation("", body, card.Observed))
	}
}
