package main

import (
	"context"

	"github.com/carded-mcp/carded/registry"
)

type inspectCmd struct {
	Source string `arg:"" optional:"" help:"A URL, a card file, or a directory that is a web root. Files use no network. Or, after --, a command that runs a server on stdio."`
	sourceFlags
	jsonFlag
}

func (c *inspectCmd) Run(ctx context.Context, out *printer, command launchCommand) error {
	crawl, err := c.readOrLaunch(ctx, out, c.Source, command)
	if err != nil {
		return err
	}
	report := registry.ReportOf(crawl)
	if err := out.result(c.jsonFlag, snapshotOf(crawl, report), func() { out.report(report) }); err != nil || len(report.Servers) > 0 {
		return err
	}
	if err := unreadable(c.Source, crawl); err != nil {
		return err
	}
	return exitStatus(exitNo)
}
