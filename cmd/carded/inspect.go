package main

import (
	"context"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler"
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
	report := reportOf(crawl)
	if err := out.result(c.jsonFlag, snapshotOf(crawl, report), func() { out.report(report) }); err != nil || len(report.Servers) > 0 {
		return err
	}
	if err := unreadable(c.Source, crawl); err != nil {
		return err
	}
	return exitStatus(exitNo)
}

// reportOf presents a crawl that no registry has stored, so its servers have no ids.
func reportOf(crawl crawler.Report) v1.CrawlReport {
	report := v1.CrawlReport{Servers: []v1.Server{}, Problems: crawl.Problems}
	for _, found := range crawl.Servers {
		report.Servers = append(report.Servers, v1.Server{Summary: found.Summary(), Confirmed: append([]string{}, found.Confirmed...), SeenAt: found.SeenAt})
	}
	return report
}
