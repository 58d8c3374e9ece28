package main

import (
	"context"
	"errors"

	"github.com/carded-mcp/carded/api"
	"github.com/carded-mcp/carded/card"
)

type diffCmd struct {
	Old string `arg:"" help:"A URL, a card file, or a directory that is a web root."`
	New string `arg:"" help:"The same, as it is now."`
	sourceFlags
	jsonFlag
}

func (c *diffCmd) Run(ctx context.Context, out *printer) error {
	before, err := c.servers(ctx, out, c.Old)
	if err != nil {
		return err
	}
	after, err := c.servers(ctx, out, c.New)
	if err != nil {
		return err
	}
	if len(before)+len(after) == 0 {
		return errors.New("neither side describes an MCP server")
	}
	changes := card.DiffAll(before, after)
	err = out.result(c.jsonFlag, api.Diff{Changes: changes}, func() {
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
func (c *diffCmd) servers(ctx context.Context, out *printer, source string) ([]card.Server, error) {
	report, err := c.read(ctx, source)
	if err == nil {
		err = unreadable(source, report)
	}
	if err != nil {
		return nil, err
	}
	for _, problem := range report.Problems {
		out.warnf("warning: %s: %s", problem.URL, problem.Message)
	}
	servers := make([]card.Server, len(report.Servers))
	for i, server := range report.Servers {
		servers[i] = server.Server
	}
	return servers, nil
}
