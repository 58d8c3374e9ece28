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
	rapid.Check(t, func(t *rapid.T) {
		decision := rapid.Make[trust.Decision]().Draw(t, "decision")
		want, err := json.Marshal(byTags(decision), jsontext.AllowDuplicateNames(true))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := decision.AppendJSON(nil); err != nil || string(got) != string(want) {
			t.Fatalf("got  %s, %v\nwant %s", got, err, want)
		}
	})
}
