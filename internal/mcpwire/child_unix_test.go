//go:build unix

package mcpwire_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/internal/mcpwire"
)

const ready = `echo '{"jsonrpc":"2.0","method":"ready"}'`

func TestAChildIsStoppedByTheGentlestMeans(t *testing.T) {
	t.Parallel()
	const untilTerm = `trap 'echo term >&2; exit' TERM; ` + ready + `; sleep 600 & wait`
	for name, test := range map[string]struct {
		script, stderr, exit string
		cut                  bool
	}{
		"the end of input": {script: `trap 'echo term >&2' TERM; ` + ready + `; cat; echo left >&2`, stderr: "left\n"},
		"SIGTERM":          {script: untilTerm, stderr: "term\n"},
		"SIGTERM when cut": {script: untilTerm, stderr: "term\n", cut: true},
		"a launcher":       {script: `(` + untilTerm + `) & wait`, stderr: "term\n"},
		"SIGKILL":          {script: `trap '' TERM; ` + ready + `; sleep 600`, exit: "killed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lifetime, cut := context.WithCancel(t.Context())
			defer cut()
			var stderr bytes.Buffer
			conn, err := mcpwire.DialProcess(mcpwire.Process{Argv: []string{"sh", "-c", test.script}, Environ: os.Environ(), Stderr: &stderr})(lifetime)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := conn.Read(); err != nil {
				t.Fatal(err)
			}
			if test.cut {
				cut()
				if m, err := conn.Read(); err == nil {
					t.Errorf("read %s after the cut", m.JSON())
				}
			}
			if exit := fmt.Sprint(conn.Close()); stderr.String() != test.stderr || !strings.Contains(exit, test.exit) {
				t.Errorf("it printed %q and ended with %s", &stderr, exit)
			}
		})
	}
}

func TestALogThatQuotesMessagesSendsNone(t *testing.T) {
	t.Parallel()
	script := `echo 'got {"jsonrpc":"2.0","id":1,"method":"initialize"}'; echo '{"level":"info","method":"GET"}'; ` + ready
	conn, err := mcpwire.DialProcess(mcpwire.Process{Argv: []string{"sh", "-c", script}})(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if m, err := conn.Read(); m.Method != "ready" {
		t.Errorf("read %s, %v", m.JSON(), err)
	}
}

func TestAProgramThatFailsIsExplainedByItsStatus(t *testing.T) {
	t.Parallel()
	_, err := mcpwire.ObserveCommand(t.Context(), []string{"sh", "-c", "exit 3"}, io.Discard)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 3 {
		t.Errorf("error = %v, want the exit status", err)
	}
}
