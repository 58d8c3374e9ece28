package offline

import (
	"context"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/source"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// Inspect is `carded inspect`.
type Inspect struct {
	Source string `arg:"" optional:"" help:"A URL, a package such as pkg:npm/NAME, a card file, or a directory that is a web root. Files use no network. Or, after --, a command that runs a server on stdio, with your own rights and no sandbox."`
	source.AnyFlags
	terminal.JSONFlag
}

// Run carries out the command.
func (c *Inspect) Run(ctx context.Context, out *terminal.Printer, command cli.LaunchCommand) error {
	crawl, err := c.ReadAny(ctx, out, c.Source, command)
	if err != nil {
		return err
	}
	report := reportOf(crawl)
	draw := func() {
		// A package that cannot be read has one problem, which is the error.
		if len(report.Servers) > 0 || !source.IsPackage(c.Source) {
			present.Report(out, report)
		}
	}
	if err := out.Result(c.JSONFlag, snapshotOf(crawl, report), draw); err != nil || len(report.Servers) > 0 {
		return err
	}
	if err := source.Unreadable(c.Source, crawl); err != nil {
		return err
	}
	return terminal.ExitStatus(terminal.ExitNo)
}

// reportOf presents a crawl that no registry has stored, so its servers have no ids.
func reportOf(crawl crawler.Report) v1.CrawlReport {
	report := v1.CrawlReport{Servers: []v1.Server{}, Problems: crawl.Problems}
	for _, found := range crawl.Servers {
		report.Servers = append(report.Servers, v1.Server{Summary: found.Summary(), Confirmed: append([]string{}, found.Confirmed...), SeenAt: found.SeenAt})
	}
	return report
}
