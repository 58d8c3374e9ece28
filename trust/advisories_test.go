package trust_test

import (
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card/advisory"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

func TestMaxSeverityInTheRegistryAndInMirrors(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		approved, asked string
		unpinned        bool
		limit, severity advisory.Severity
		denied          bool
	}{
		{"p@2.0.0", "p@2.0.0", false, advisory.Moderate, advisory.High, true},
		{"p@2.0.0", "p@2.0.0", false, advisory.High, advisory.High, false},
		{"p@2.0.0", "p@2.0.0", false, advisory.High, advisory.Unknown, true},
		{"p@2.0.0", "p@2.0.0", false, advisory.Critical, advisory.Unknown, false},
		{"p@2.0.0", "p@2.0.0", false, advisory.None, advisory.None, true},
		{"p@2.0.0", "p@2.0.0", false, "", advisory.Critical, false},
		{"p@1.0.0", "p@1.0.0", true, advisory.Low, advisory.High, false},
		{"p@1.0.0", "p@latest", true, advisory.Low, advisory.High, true},
		{"p", "p", true, advisory.Low, advisory.High, true},
		{"p", "p@2.0.0", true, advisory.Low, advisory.High, true},
		{"q@2.0.0 p", "q@2.0.0 p", false, advisory.Low, advisory.High, false},
	} {
		command := must(launch.ParseCommand("npx -y " + tt.approved))
		c := catalogOf(list(1, commandManifest(command)).approveWith(trust.Terms{AllowUnpinned: tt.unpinned}))
		c.SetPolicy(org, &trust.Policy{Require: trust.Requirements{MaxSeverity: tt.limit}})
		c.SetAdvisories("pkg:npm/p", advisory.List{{Advisory: advisory.Advisory{ID: "X-1", Severity: tt.severity}, Affected: advisory.Affected{Versions: []string{"2.0.0"}}}})

		sent, received := c.NewSnapshot(org, now), new(trust.Snapshot)
		c.Offer(sent, org, c.Server("srv_1"))
		if err := json.Unmarshal(must(json.Marshal(sent)), received); err != nil {
			t.Fatal(err)
		}
		want := "allow approved"
		if tt.denied {
			want = "deny advisory"
		}
		for _, decider := range []*trust.Catalog{c, received.Catalog(org, nil)} {
			expect(t, decider.Decide(org, byCommand("npx -y "+tt.asked), now), want)
		}
	}
}
