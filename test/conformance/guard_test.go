package conformance_test

import (
	"context"
	"io"
	"os/exec"

	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/test/testkit/binary"
)

// runningGuard is a `carded guard` process, as a host sees it.
type runningGuard struct {
	*mcpwire.Lines
	process *exec.Cmd
	stdin   io.Closer
}

func startGuard(carded binary.Program, stderr io.Writer, args ...string) (*runningGuard, error) {
	process := carded.Command(context.Background(), append([]string{"guard"}, args...)...)
	process.Stderr = stderr
	stdin, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &runningGuard{mcpwire.NewLines(stdout, stdin), process, stdin}, process.Start()
}

func (g *runningGuard) stop() {
	g.stdin.Close()
	_ = g.process.Wait() // what matters is what the suite saw
}
