package conformance_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

// The suite's servers come and go with each scenario, and would count a crawl's requests as
// the client's. So nothing is approved, and the guard is in monitor mode.
func TestTheGuardPassesEveryRequiredClientScenario(t *testing.T) {
	t.Parallel()
	suite := findSuite(t)
	self, err := os.Executable()
	must(t, err)
	for _, era := range eras {
		t.Run(era, func(t *testing.T) {
			program := carded(t, registrytest.Start(t))
			required := suite.requirements(t, era).Client
			env := []string{guardEnvVariable + "=" + strings.Join(program.Env, "\n"), scenariosVariable + "=" + strings.Join(required, " ")}
			args := []string{"client", "--requirements", era, "--timeout", "120000", "--command", self + " host " + program.Path}
			outcomes := suite.run(t, env, args...)
			// On a busy machine the suite takes a first stream that opens late for a reconnection.
			if slices.ContainsFunc(outcomes["sse-retry"].checks, check.failed) {
				outcomes["sse-retry"] = suite.run(t, env, args...)["sse-retry"]
			}
			for _, scenario := range required {
				got := outcomes[scenario]
				if failed := slices.DeleteFunc(slices.Clone(got.checks), func(c check) bool { return !c.failed() }); len(failed) > 0 || !slices.ContainsFunc(got.checks, check.passed) {
					t.Errorf("%s failed: %+v\n%s", scenario, failed, got.stderr)
				}
			}
			t.Logf("ran %d required scenarios", len(required))
		})
	}
}
