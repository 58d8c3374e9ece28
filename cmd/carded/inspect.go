package main

import (
	"context"

	"github.com/carded-mcp/carded/registry"
)

type inspectCmd struct {
	Source string `arg:"" help:"A URL, a card file, or a directory that is a web root. Files use no network."`
	sourceFlags
	jsonFlag
}

func (c *inspectCmd) Run(ctx context.Context, out *printer) error {
	crawl, err := c.read(ctx, c.Source)
	if err != nil {
		return err
	}
	report := registry.ReportOf(crawl)
	if err := out.result(c.jsonFlag, report, func() { out.report(report) }); err != nil || len(report.Servers) > 0 {
		return err
	}
	if err := unreadable(c.Source, crawl); err != nil {
		return err
	}
	return exitStatus(exitNo)
}
