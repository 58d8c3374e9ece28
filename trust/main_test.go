package trust_test

import (
	"flag"
	"testing"
)

// TestMain makes the properties repeatable. Explore with -rapid.seed=0 and more -rapid.checks.
func TestMain(m *testing.M) {
	for name, setting := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, setting); err != nil {
			panic(err)
		}
	}
	m.Run()
}
