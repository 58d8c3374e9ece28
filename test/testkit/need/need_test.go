package need_test

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/need"
)

func TestAMissingProgramSkipsLocallyAndFailsUnderCI(t *testing.T) {
	const child = "CARDED_TEST_CHILD"
	if os.Getenv(child) != "" {
		need.Program(t, "carded-no-such-program")
		return
	}
	for ci, want := range map[string]string{"": "--- SKIP", "true": "--- FAIL"} {
		again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
		again.Env = append(os.Environ(), child+"=1", "CI="+ci)
		output, _ := again.CombinedOutput() // the output gives the outcome
		if !strings.Contains(string(output), want) || !strings.Contains(string(output), "carded-no-such-program") {
			t.Errorf("CI=%s: want %s with the program's name, got:\n%s", ci, want, output)
		}
	}
}

func TestOwnNetworkHasOnlyLoopback(t *testing.T) {
	need.OwnNetwork(t, func(t *testing.T) {
		interfaces, err := net.Interfaces()
		if err != nil {
			t.Fatal(err)
		}
		for _, each := range interfaces {
			if up, loopback := each.Flags&net.FlagUp != 0, each.Flags&net.FlagLoopback != 0; up != loopback {
				t.Errorf("%s has the flags %s", each.Name, each.Flags)
			}
		}
	})
}
