package mcpwire

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/card"
)

// exitPatience is how long a local server gets to exit once its input has ended.
const exitPatience = time.Second

// launch returns a transport that runs a command on this machine. The command
// inherits no CARDED_ variable.
func launch(p Process) mcp.Transport {
	return &mcp.CommandTransport{Command: p.command(), TerminateDuration: exitPatience}
}

// ObserveCommand runs a local server and reads its surface. With a [*ListError]
// the observation holds a part of it.
func ObserveCommand(ctx context.Context, argv []string, stderr io.Writer) (card.Observation, error) {
	return ObserveProcess(ctx, Process{Argv: argv, Environ: os.Environ(), Stderr: stderr})
}

// ObserveProcess is [ObserveCommand] with a folder and an environment of the caller's choice.
func ObserveProcess(ctx context.Context, p Process) (card.Observation, error) {
	asItIs := func(err error) error { return err }
	// Older servers crash or fall silent on a method that they do not know, so
	// server/discover is only for those that turn initialize down.
	o, err := observe(ctx, launch(p), lastSessionVersion, asItIs)
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused && o.Greeting == nil {
		if retried, retryErr := observe(ctx, launch(p), "", asItIs); retried.Greeting != nil {
			return retried, retryErr
		}
	}
	return o, err
}
