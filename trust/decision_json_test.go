package trust_test

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/carded-mcp/carded/trust"
)

// The struct's tags describe the answer in OpenAPI, and read it in clients. The
// generator fills every field, so one that is added later is checked too.
func TestDecisionIsWrittenAsItsTagsSay(t *testing.T) {
	type byTags trust.Decision
	decisions := rapid.Make[trust.Decision]()
	for seed := range 200 {
		decision := decisions.Example(seed)
		want, err := json.Marshal(byTags(decision), jsontext.AllowDuplicateNames(true))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := decision.AppendJSON(nil); err != nil || string(got) != string(want) {
			t.Fatalf("got  %s, %v\nwant %s", got, err, want)
		}
	}
}

func TestAnAllowAllocatesNothing(t *testing.T) {
	c, q, out := governed("{}", list(1, manifest{}).approve()), byURL(endpoint), make([]byte, 0, 1024)
	allocations := testing.AllocsPerRun(100, func() {
		d := c.Decide(org, q, now)
		if _, err := d.AppendJSON(out); err != nil || d.Verdict != trust.Allow {
			t.Fatal(d.Verdict, err)
		}
	})
	if allocations > 0 {
		t.Errorf("deciding and writing the answer allocate %v times", allocations)
	}
}
