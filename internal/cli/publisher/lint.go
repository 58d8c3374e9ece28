package publisher

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/crawler/lint"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/source"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/plural"
)

// Lint is `carded lint`.
type Lint struct {
	Source string `arg:"" help:"A site, a card file, or a directory that is a web root. Files use no network."`
	source.Flags
	terminal.JSONFlag
}

// lintResult is what lint --json prints.
type lintResult struct {
	Findings lint.Findings `json:"findings"`
	Errors   int           `json:"errors"`
	Warnings int           `json:"warnings"`
}

// Run carries out the command.
func (c *Lint) Run(ctx context.Context, out *terminal.Printer) error {
	subject, err := c.subject(ctx)
	if err != nil {
		return err
	}
	if subject.Unchecked() {
		shown, _, _ := strings.Cut(c.Source, "?") // a query may hold a credential
		return source.Unreadable(shown, subject.Report)
	}
	findings := lint.Check(subject)
	result := lintResult{Findings: findings, Errors: findings.Count(lint.Error), Warnings: findings.Count(lint.Warning)}
	if err := out.Result(c.JSONFlag, result, func() { printLintResult(out, result) }); err != nil || result.Errors == 0 {
		return err
	}
	return terminal.ExitStatus(terminal.ExitNo)
}

func (c *Lint) subject(ctx context.Context) (lint.Subject, error) {
	info, err := os.Stat(c.Source)
	switch {
	case err == nil:
		return c.files(ctx, info.IsDir())
	case !strings.Contains(c.Source, "://") && source.LooksLikePath(c.Source):
		return lint.Subject{}, err
	}
	job, err := source.JobFor(c.Source, c.Header)
	if err != nil {
		return lint.Subject{}, err
	}
	web, err := c.Crawler(cli.CacheDir(), false, nil)
	if err != nil {
		return lint.Subject{}, err
	}
	subject := lint.Crawl(ctx, web, job)
	source.HintAtNetworks(subject.Report)
	return subject, ctx.Err()
}

func (c *Lint) files(ctx context.Context, isDir bool) (lint.Subject, error) {
	report, err := c.ReadFiles(ctx, c.Source, isDir)
	if err != nil {
		return lint.Subject{}, err
	}
	subject := lint.Subject{Report: report}
	if c.Origin != "" {
		origin, err := crawler.ParseOrigin(c.Origin)
		if err != nil {
			return lint.Subject{}, fmt.Errorf("--origin: %w", err)
		}
		subject.Site = origin.Address
	}
	subject.Locate = func(place string) string { return c.locate(place, subject.Site.Host, isDir) }
	return subject, nil
}

// locate returns the file that was read for a URL, if one was. Without a host,
// the files stand for any.
func (c *Lint) locate(place, host string, isDir bool) string {
	target, err := url.Parse(place)
	switch {
	case err != nil:
		return place
	case target.Host == "":
		return filepath.Clean(place) // the crawl's problems name files already
	case host != "" && target.Hostname() != strings.Trim(host, "[]"):
		return place
	case !isDir && target.Path == "/"+source.FileName:
		return filepath.Clean(c.Source)
	}
	path := filepath.Join(c.Source, filepath.FromSlash(target.Path))
	if _, err := os.Stat(path); err != nil {
		return place
	}
	return path
}

// printLintResult prints each run of findings with one code above the fix that they share.
func printLintResult(p *terminal.Printer, result lintResult) {
	for i, f := range result.Findings {
		if i == 0 || f.Code != result.Findings[i-1].Code {
			p.Linef("%s %s", f.Severity, f.Code)
		}
		p.Linef("  %s", strings.TrimSpace(f.Place+" "+f.Pointer))
		p.Linef("    %s", f.Message)
		if i+1 == len(result.Findings) || f.Code != result.Findings[i+1].Code {
			p.Linef("  Fix: %s", f.Fix)
			p.Linef("")
		}
	}
	p.Linef("%s, %s.", plural.Count(result.Errors, "error"), plural.Count(result.Warnings, "warning"))
}
