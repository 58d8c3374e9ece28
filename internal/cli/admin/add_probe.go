package admin

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/internal/sandbox"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

// probe runs the server of a request. The run is nil for a program that is already on this machine.
func (c *Add) probe(ctx context.Context, out *terminal.Printer, request v1.LocalServerRequest, command launch.Command) (*trust.ProbeRun, jsontext.Value, error) {
	if len(command) > 0 && !downloads(command) {
		if c.Container || len(c.Env) > 0 {
			return nil, nil, errors.New("--container and --env are for a downloaded package; this program would run with your own rights and environment")
		}
		observation, err := observeAsWritten(ctx, out, command)
		return nil, observation, err
	}
	prober, err := c.prober()
	if err != nil {
		return nil, nil, err
	}
	target, err := c.Client().ProbeTarget(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	// What has no digest to check loses nothing more by running as it is written.
	if refusal := sandbox.CheckCommand(target.Command); refusal != nil && len(command) > 0 && len(target.Content) == 0 {
		if !c.NoSandbox {
			return nil, nil, fmt.Errorf("%w; --no-sandbox would run it as it is written, with your own rights", refusal)
		}
		out.Warnf("The command runs as it is written, with your environment and any install scripts.")
		observation, err := observeAsWritten(ctx, out, command)
		return &trust.ProbeRun{Isolation: trust.NoIsolation}, observation, err
	}
	prober.Stderr = out.Diagnostics()
	run, observation, err := c.observe(ctx, prober, target)
	return &run, observation, err
}

// downloads reports whether a command fetches code, even if it cannot be read whole.
func downloads(command launch.Command) bool {
	read := launch.Read(command.WithBareNames(launch.IsAbsolute))
	return read.Kind != launch.KindProgram && (len(read.Packages) > 0 || read.Unpinned)
}

// observeAsWritten runs a command with no sandbox. It refuses half a list, which would be
// approved as if it were all.
func observeAsWritten(ctx context.Context, out *terminal.Printer, command launch.Command) (jsontext.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, crawler.MaxDuration) // a launcher may download first
	defer cancel()
	// The variables are the admin's own, but a project must not lend its code to the package.
	machine := local.Here(local.Settings{})
	p, err := machine.Prepare(machine.WithBareNames(command), machine.Dropped(nil))
	if err != nil {
		return nil, err
	}
	defer p.Remove()
	observation, err := mcpwire.ObserveProcess(ctx, mcpwire.Process{Argv: p.Argv, Environ: p.Environ, Dir: p.Dir, Stderr: out.Diagnostics()})
	if err != nil && !errors.Is(err, mcpwire.ErrRepeats) {
		return nil, fmt.Errorf("%s cannot be read as an MCP server on stdio: %w", command[0], err)
	}
	return observation.Marshal()
}
