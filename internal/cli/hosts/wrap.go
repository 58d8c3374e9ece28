package hosts

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/host/wrap"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/plural"
)

// Wrap is `carded wrap`.
type Wrap struct {
	Files  []string `arg:"" optional:"" name:"file" help:"Configuration files (default: those of every host, for this user and project, that no repository tracks)."`
	DryRun bool     `help:"Say what would change, and write nothing."`
	Undo   bool     `help:"Take the guard out again."`
	terminal.JSONFlag
}

// Run carries out the command.
func (c *Wrap) Run(ctx context.Context, out *terminal.Printer) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	machine := config.Machine{OS: runtime.GOOS, Getenv: os.Getenv, Dir: dir}
	files, err := filesOf(machine, c.Files)
	if err != nil {
		return err
	}
	options := wrap.Options{Named: len(c.Files) > 0, Undo: c.Undo, DryRun: c.DryRun}
	if options.Named {
		options.Beside = machine.Find()
	}
	if cache := cli.CacheDir(); cache != "" {
		options.HistoryDir = filepath.Join(cache, "wrap")
	}
	if !c.Undo {
		if options.Guard, err = guardHere(); err != nil {
			return err
		}
	}
	result := wrap.Run(ctx, files, options)
	if err := out.Result(c.JSONFlag, result, func() { printWrap(out, result, len(files)) }); err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		out.Warnf("carded: %s", warning)
	}
	if slices.ContainsFunc(result.Servers, func(s wrap.Server) bool { return s.Outcome == wrap.Failed }) {
		return terminal.ExitStatus(terminal.ExitNo)
	}
	return nil
}

func guardHere() (g wrap.Guard, err error) {
	settings, err := local.MachineSettings()
	if err != nil {
		return g, err
	}
	if g.Program, err = settings.GuardProgram(); err != nil {
		return g, err
	}
	if _, err := exec.LookPath(g.Program); err != nil {
		return g, fmt.Errorf("no host could start the guard: %w", err)
	}
	var unset remote.URLFlag // as a guard finds it with no flag or variable
	if err := unset.AfterApply(); err != nil {
		return g, err
	}
	device, err := remote.DeviceAt(unset.URL, settings)
	g.Registry = device.URL
	return g, err
}

func printWrap(p *terminal.Printer, result wrap.Result, files int) {
	rows := [][]string{{"OUTCOME", "SERVER", "WHERE"}}
	changed := 0
	for _, s := range result.Servers {
		where := s.File
		if s.Project != "" {
			where += " (" + s.Project + ")"
		}
		rows = append(rows, []string{string(s.Outcome), s.Name, where})
		if s.Outcome.IsChange() {
			changed++
		}
	}
	p.Listing(rows, "Nothing to change in "+plural.Count(files, "configuration file")+".")
	if len(rows) == 1 {
		return
	}
	for _, s := range result.Servers {
		if s.Note != "" {
			p.Heading(s.Name + ", in " + s.File)
			p.Wrapf("  ", "%s", s.Note)
		}
	}
	count := fmt.Sprintf("%d of %s", changed, plural.Count(len(result.Servers), "server"))
	switch {
	case result.DryRun:
		p.Heading(count + " would change. Nothing was written.")
	case changed > 0:
		p.Heading(count + " changed. Restart the hosts that are running.")
	default:
		p.Heading("Nothing was changed.")
	}
}
