package main

import (
	"cmp"
	"context"
	"errors"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
)

type diffCmd struct {
	Old string `arg:"" help:"A URL, a card file, a web root, or a file saved from inspect --json."`
	New string `arg:"" optional:"" help:"The same, as it is now. Or, after --, a command that runs a server on stdio."`
	sourceFlags
	jsonFlag
}

func (c *diffCmd) Run(ctx context.Context, out *printer, command launchCommand) error {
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
	err = out.result(c.jsonFlag, v1.Diff{Changes: changes}, func() {
		if out.changes(changes); len(changes) == 0 {
			out.linef("No changes.")
		}
	})
	if err == nil && changes.Expands() {
		return exitStatus(exitNo)
	}
	return err
}

// servers refuses a side that could not be read whole: what is missing from it
// would look like a server that has shrunk.
func (c *diffCmd) servers(ctx context.Context, out *printer, source string, command launchCommand) ([]card.Surface, error) {
	if saved, isSnapshot, err := readSnapshot(source); isSnapshot && len(command) == 0 {
		return saved, err
	}
	report, err := c.readOrLaunch(ctx, out, source, command)
	if err == nil {
		err = unreadable(cmp.Or(source, "the server"), report)
	}
	if err != nil {
		return nil, err
	}
	for _, problem := range report.Problems {
		out.warnf("warning: %s: %s", problem.URL, problem.Message)
	}
	servers := make([]card.Surface, len(report.Servers))
	for i, server := range report.Servers {
		servers[i] = server.Surface
	}
	return servers, nil
}
