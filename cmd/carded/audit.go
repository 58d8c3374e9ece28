package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"strconv"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/audit"
	"github.com/carded-mcp/carded/trust"
)

type auditCmd struct {
	Files  []string `arg:"" optional:"" name:"file" help:"Configuration files (default: those of every host, for this user and project)."`
	SARIF  bool     `name:"sarif" help:"Print SARIF 2.1.0."`
	Submit bool     `help:"Put the servers that the registry does not know in the review queue."`
	clientFlags
}

func (c *auditCmd) Run(ctx context.Context, out *printer) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	files, err := c.files(dir)
	if err != nil {
		return err
	}
	var servers []audit.Entry
	for _, file := range files {
		servers = append(servers, file.Read()...)
	}
	report, err := audit.Run(ctx, host.Config{URL: c.URL, Token: c.Token, Org: c.Org}, servers, audit.Options{Submit: c.Submit})
	switch {
	case isRefusal(err, http.StatusUnauthorized) && c.Token == "":
		return errors.New("this needs a token: set CARDED_TOKEN, or run `carded login`")
	case err != nil:
		return err
	case c.SARIF:
		err = out.json(report.SARIF(version(), dir))
	default:
		err = out.result(c.jsonFlag, report, func() { out.audit(report, len(files)) })
	}
	if err != nil || report.Allowed() {
		return err
	}
	return exitStatus(exitNo)
}

// files fails on a name that is no file, so that a mistyped one passes no check.
func (c *auditCmd) files(dir string) ([]audit.File, error) {
	if len(c.Files) == 0 {
		return audit.Machine{OS: runtime.GOOS, Getenv: os.Getenv, Dir: dir}.Find(), nil
	}
	var files []audit.File
	for _, name := range c.Files {
		if info, err := os.Stat(name); err != nil {
			return nil, err
		} else if info.IsDir() {
			return nil, fmt.Errorf("%s is a folder: name files, or run `carded audit` in it", name)
		}
		files = append(files, audit.Named(name))
	}
	return files, nil
}

func (p *printer) audit(report audit.Report, files int) {
	rows := [][]string{{"DECISION", "SERVER", "TARGET", "WHERE"}}
	var refused []audit.Finding
	for _, f := range report.Servers {
		where := f.File
		if f.Line > 0 {
			where += ":" + strconv.Itoa(f.Line)
		}
		if rows = append(rows, []string{f.Summary(), f.Name, f.Target, where}); f.Decision != trust.Allow {
			refused = append(refused, f)
		}
	}
	if p.listing(rows, "No servers in "+count(files, "configuration file")+"."); len(rows) == 1 {
		return
	}
	for _, f := range refused {
		p.heading(f.Name)
		p.reasons("  ", f.Reasons)
	}
	p.heading(fmt.Sprintf("%d of %s allowed, in %s.", len(report.Servers)-len(refused), count(len(report.Servers), "server"), count(files, "file")))
}
