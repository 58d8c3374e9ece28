package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/policy"
)

func TestPinningASignerKeepsTheRestOfAPolicy(t *testing.T) {
	built := func(ref, repositoryID string) card.Signature {
		return card.Signature{Status: card.Valid, Ref: ref, Signer: card.Signer{
			Issuer: "https://ci.example", Repository: "https://git.example/acme/files", RepositoryID: repositoryID, OwnerID: "7",
			Workflow: "https://git.example/acme/files/release.yml", Subject: "https://git.example/acme/files/release.yml@" + ref,
		}}
	}
	const other = `{issuer: "https://ci.example", subject: ann@acme.example}`
	for text, requires := range map[string]bool{
		"{}\n": false,
		"# Ours.\n\nmax_age: 48h # two days\nauto_approve:\n  min_age: 1h\n":                 false,
		"\ufeff{\"max_age\": \"48h\", // two days\r\n\"auto_approve\": {\"signers\": []}}":   false,
		"require:\n  signers: [" + other + "]\n":                                             true,
		"require:\n  signers: &ours\n    - " + other + "\nauto_approve:\n  signers: *ours\n": true,
	} {
		before, err := policy.Parse([]byte(text))
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		signer := trust.PatternOf(built("refs/tags/v1.0.0", "1"))
		edited, err := policy.WithSigner([]byte(text), signer)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		after, err := policy.Parse(edited)
		if err != nil {
			t.Fatalf("%s: %v", edited, err)
		}
		if !after.Pins(built("refs/tags/v2.0.0", "1")) || after.Pins(built("refs/heads/main", "1")) || after.Pins(built("refs/tags/v2.0.0", "2")) {
			t.Errorf("another signer is pinned:\n%s", edited)
		}
		if after.MaxAge != before.MaxAge || !slices.Equal(after.AutoApprove, append(before.AutoApprove, signer)) || (len(after.Require.Signers) == 2) != requires {
			t.Errorf("%q became\n%s", text, edited)
		}
		if strings.HasPrefix(text, "#") && strings.Count(string(edited), "#") != 2 {
			t.Errorf("comments are lost:\n%s", edited)
		}
	}
}
