package host_test

import (
	"testing"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/trust"
)

func BenchmarkMirrorDecide(b *testing.B) {
	const servers = 20_000
	registry := startFixedRegistry(servers)
	defer registry.Close()
	m, err := host.OpenMirror(b.Context(), host.Config{URL: registry.URL})
	noError(b, err)
	m.Close()
	locators := make([]trust.Locator, servers)
	for i := range locators {
		locators[i] = host.Remote(endpointOf(i * 7919 % servers)) // a prime stride defeats the prefetcher
	}
	if d := m.Decide(locators[1]); d.Verdict != trust.Allow {
		b.Fatal(d.Reasons)
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		m.Decide(locators[i%servers])
	}
}
