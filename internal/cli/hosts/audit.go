package hosts

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"

	"github.com/carded-mcp/carded/host/audit"
	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/plural"
)

// Audit is `carded audit`.
type Audit struct {
	Files  []string `arg:"" optional:"" name:"file" help:"Configuration files (default: those of every host, for this user, project and machine)."`
	SARIF  bool     `name:"sarif" help:"Print SARIF 2.1.0."`
	Submit bool     `help:"Put the servers that the registry does not know in the review queue, and tell the inventory what is configured."`
	remote.Flags
}

// Run carries out the command.
func (c *Audit) Run(ctx context.Context, out *terminal.Printer, version cli.Version) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	machine := config.Machine{OS: runtime.GOOS, Getenv: os.Getenv, Dir: dir}
	files, err := filesOf(machine, c.Files)
	if err != nil {
		return err
	}
	var servers []audit.Entry
	for _, file := range files {
		entries, err := audit.Read(file)
		if err != nil {
			return err
		}
		servers = append(servers, entries...)
	}
	here, err := setUp(&c.Flags, nil, false)
	if err != nil {
		return err
	}
	report, err := audit.Run(ctx, here.registry, servers, audit.Options{Submit: c.Submit, Settings: here.settings, NameLists: audit.ReadNameLists(machine)})
	if err != nil {
		return err
	}
	var untold error
	if c.Submit { // before printing, since a reader that leaves early ends the process
		here.registry.CacheDir = here.settings.CacheDir()
		untold = audit.TellInventory(ctx, here.registry, files, report)
	}
	if c.SARIF {
		err = out.JSON(report.SARIF(string(version), dir))
	} else {
		err = out.Result(c.JSONFlag, report, func() { printAudit(out, report, len(files)) })
	}
	if err = cmp.Or(err, untold); err != nil || report.Allowed() {
		return err
	}
	return terminal.ExitStatus(terminal.ExitNo)
}

// filesOf fails on a name that is no file, so that a mistyped one passes no check.
func filesOf(machine config.Machine, names []string) ([]config.File, error) {
	if len(names) == 0 {
		return machine.Find(), nil
	}
	var files []config.File
	for _, name := range names {
		if info, err := os.Stat(name); err != nil {
			return nil, err
		} else if info.IsDir() {
			return nil, fmt.Errorf("%s is a folder: name files, or run the command in it", name)
		}
		files = append(files, machine.Named(name))
	}
	return files, nil
}

func printAudit(p *terminal.Printer, report audit.Result, files int) {
	rows := [][]string{{"DECISION", "GUARD", "SERVER", "TARGET", "WHERE"}}
	allowed := 0
	for _, f := range report.Servers {
		where := f.File
		if f.Line > 0 {
			where += ":" + strconv.Itoa(f.Line)
		}
		guard := "no"
		if f.Guarded {
			guard = "yes"
		}
		rows = append(rows, []string{f.Summary(), guard, f.Name, f.Target, where})
		if f.Outcome == audit.Allow {
			allowed++
		}
	}
	p.Listing(rows, "No servers in "+plural.Count(files, "configuration file")+".")
	if len(rows) == 1 {
		return
	}
	for _, f := range report.Servers {
		notes := f.Remarks
		if f.Outcome != audit.Allow {
			notes = slices.Concat(f.Reasons, notes)
		}
		if len(notes) > 0 {
			p.Heading(f.Name + ", in " + f.File)
			present.Reasons(p, "  ", notes)
		}
	}
	p.Heading(fmt.Sprintf("%d of %s allowed, in %s.", allowed, plural.Count(len(report.Servers), "server"), plural.Count(files, "file")))
}
