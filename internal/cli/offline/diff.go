package offline

import (
	"cmp"
	"context"
	"errors"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/explain"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/source"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// Diff is `carded diff`.
type Diff struct {
	Old string `arg:"" help:"A URL, a package such as pkg:npm/NAME@1.2.3, a card file, a web root, or a file saved from inspect --json."`
	New string `arg:"" optional:"" help:"The same, as it is now. Or, after --, a command that runs a server on stdio, with your own rights and no sandbox."`
	source.AnyFlags
	terminal.JSONFlag
}

// Run carries out the command.
func (c *Diff) Run(ctx context.Context, out *terminal.Printer, command cli.LaunchCommand) error {
	before, err := c.servers(ctx, out, c.Old, nil)
	if err != nil {
		return err
	}
	after, err := c.servers(ctx, out, c.New, command)
	if err != nil {
		return err
	}
	if len(before)+len(after) == 0 {
		return errors.New("neither side describes an MCP server")
	}
	changes := card.DiffAll(before, after)
	err = out.Result(c.JSONFlag, v1.Diff{Changes: changes}, func() {
		var explained []v1.ReviewChange
		for _, item := range explain.Changes(changes) {
			explained = append(explained, v1.ReviewChange{Item: item})
		}
		present.Explained(out, explained)
		if len(changes) == 0 {
			out.Linef("No changes.")
		}
	})
	if err == nil && changes.Expands() {
		return terminal.ExitStatus(terminal.ExitNo)
	}
	return err
}

// servers refuses a side that could not be read whole: what is missing from it
// would look like a server that has shrunk.
func (c *Diff) servers(ctx context.Context, out *terminal.Printer, from string, command cli.LaunchCommand) ([]card.Surface, error) {
	if saved, isSnapshot, err := readSnapshot(from); isSnapshot && len(command) == 0 {
		return saved, err
	}
	report, err := c.ReadAny(ctx, out, from, command)
	if err == nil {
		err = source.Unreadable(cmp.Or(from, "the server"), report)
	}
	if err != nil {
		return nil, err
	}
	for _, problem := range report.Problems {
		out.Warnf("warning: %s: %s", cmp.Or(problem.URL, from, "the server"), problem.Message)
	}
	servers := make([]card.Surface, len(report.Servers))
	for i, server := range report.Servers {
		servers[i] = server.Surface
	}
	return servers, nil
}
