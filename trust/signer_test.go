package trust_test

import (
	"testing"

	"github.com/carded-mcp/carded/trust"
)

func TestGlob(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		pattern, text string
		want          bool
	}{
		{"", "", true},
		{"acme/*", "acme/issues", true},
		{"acme/*", "acme/issues/fork", false},
		{"acme/*", "acme", false},
		{"acme/*", "acme-evil/issues", false},
		{"*@acme.example", "a@acme.example.evil", false},
		{"v*.*", "v1.2.3", true},
		{"a*a", "a", false},
		{"*ab*b", "ab", false},
		{"a?[b]", "a?[b]", true},
		{"a?", "ab", false},
	} {
		if got := trust.Glob(tt.pattern, tt.text); got != tt.want {
			t.Errorf("Glob(%q, %q) = %t", tt.pattern, tt.text, got)
		}
	}
}
