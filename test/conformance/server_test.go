package conformance_test

import (
	"fmt"
	"net"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// beyondStdio has the checks that no server on stdio can pass, each with the reason.
var beyondStdio = map[string]string{
	"localhost-host-rebinding-rejected":                      "stdio has no Host or Origin header",
	"sep-2575-http-server-header-mismatch-400":               "stdio has no MCP-Protocol-Version header that could differ from _meta",
	"sep-2575-request-meta-invalid-missing-meta":             "without that header, a request with no _meta is one of an older era",
	"sep-2575-request-meta-invalid-missing-protocol-version": "without that header, a request with no version is one of an older era",
}

func TestAllThatPassesDirectlyPassesThroughTheGuard(t *testing.T) {
	t.Parallel()
	suite := findSuite(t)
	for _, era := range eras {
		t.Run(era, func(t *testing.T) {
			t.Parallel()
			direct := suite.run(t, nil, "server", "--requirements", era, "--url", referenceServer(t, era))
			var log registrytest.Log
			guarded := suite.run(t, nil, "server", "--requirements", era, "--url", guardedServer(t, referenceServer(t, era), &log))
			compared := 0
			for _, scenario := range suite.requirements(t, era).Server {
				folder := "server-" + scenario
				if len(direct[folder].checks) == 0 {
					t.Errorf("%s did not run", scenario)
				}
				compared += compare(t, scenario, direct[folder].checks, guarded[folder].checks)
			}
			t.Logf("compared %d checks that pass directly", compared)
			if t.Failed() || compared == 0 {
				t.Errorf("the guards logged:\n%s", log.String())
			}
		})
	}
}

// compare returns the number of checks that pass directly, and so must pass through the guard.
func compare(t *testing.T, scenario string, direct, guarded []check) (compared int) {
	for _, want := range direct {
		if !want.passed() || beyondStdio[want.ID] != "" {
			continue
		}
		compared++
		got := slices.DeleteFunc(slices.Clone(guarded), func(c check) bool { return c.ID != want.ID || c.Name != want.Name })
		if !slices.ContainsFunc(got, check.passed) {
			t.Errorf("%s: %s passes directly, but through the guard: %+v", scenario, want.ID, got)
		}
	}
	return compared
}

// referenceServer starts the Go SDK's server for the suite, and returns its URL.
func referenceServer(t *testing.T, era string) string {
	path, err := buildReferenceServer()
	must(t, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := free.Addr().String()
	must(t, free.Close())
	process, err := binary.Program{Path: path}.Start("-http", address, fmt.Sprint("-stateless=", era == withoutSessions))
	must(t, err)
	t.Cleanup(func() { process.Kill() })
	registrytest.Eventually(t, "the reference server listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address + "/mcp"
}

// guardedServer has a server crawled and approved, and returns the URL of a bridge to its guards.
func guardedServer(t *testing.T, url string, log *registrytest.Log) string {
	registry := registrytest.Start(t)
	registry.ApproveShown(registry.Review(registry.CrawlOne(url).ID).Reviewed, trust.Terms{})
	program := carded(t, registry)
	b := &bridge{sessions: map[string]*bridged{}, start: func() (*runningGuard, error) { return startGuard(program, log, url) }}
	site := httptest.NewServer(b)
	t.Cleanup(func() {
		site.Close()
		b.close()
	})
	return site.URL + "/mcp"
}
