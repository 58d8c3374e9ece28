package hosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/host/wrap"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	formats "github.com/carded-mcp/carded/trust/hosts"
)

// Export is `carded export`.
type Export struct {
	Format string `arg:"" help:"claude-code, copilot, vscode, codex, gemini, kiro or bob."`
	Output string `short:"o" placeholder:"FILE" help:"Put the list into this file, in one step, and keep its other settings (default: standard output)."`

	Guarded bool     `help:"Allow only the guard, which then decides on each server."`
	Program []string `env:"-" sep:"none" placeholder:"PATH" help:"With --guarded: where the machines have carded, once for each place (default: where wrap names it on this machine)."`
	Name    []string `env:"-" sep:"none" placeholder:"NAME" help:"With --guarded, for codex and gemini: also allow an entry of this name. Those of your own wrapped entries are allowed anyway."`
	Home    []string `env:"-" sep:"none" type:"existingdir" placeholder:"DIR" help:"The same for the wrapped entries of the user who has this home."`
	remote.Flags
}

// Run carries out the command.
func (c *Export) Run(ctx context.Context, out *terminal.Printer) error {
	h := formats.ByFormat(c.Format)
	if h == nil {
		return fmt.Errorf("the format must be one of %s", strings.Join(formats.Formats(), ", "))
	}
	if _, err := setUp(&c.Flags, nil, false); err != nil {
		return err
	}
	list, err := c.fetch(ctx, out, h)
	if err != nil {
		return err
	}
	place := "It is now in " + c.Output + ". The host reads it from " + list.Destination + "."
	if c.Output == "" || c.Output == "-" {
		if err := out.Document(list.Content); err != nil {
			return err
		}
		place = "It belongs in " + list.Destination + "."
	} else {
		notes, err := wrap.PutExport(ctx, c.Output, h, []byte(list.Content))
		if err != nil {
			return fmt.Errorf("%s was not changed: %w", c.Output, err)
		}
		list.Notes = append(list.Notes, notes...)
	}
	for _, omission := range list.LeftOut {
		out.Warnf("Left out %s (%s): %s.", omission.Locator, cmp.Or(omission.Server, "revoked"), omission.Reason)
	}
	out.Warnf("%s %s", list.Summary, place)
	for _, note := range list.Notes {
		out.Warnf("%s", note)
	}
	return nil
}

func (c *Export) fetch(ctx context.Context, out *terminal.Printer, h *formats.Host) (v1.Export, error) {
	if !c.Guarded {
		if len(c.Program)+len(c.Name)+len(c.Home) > 0 {
			return v1.Export{}, errors.New("--program, --name and --home need --guarded")
		}
		return c.Client().Export(ctx, c.Format)
	}
	programs, err := c.programs()
	names := c.Name
	if err == nil && h.Export.ByName {
		names, err = c.entryNames(out, h)
	}
	if err != nil {
		return v1.Export{}, err
	}
	return c.Client().GuardedExport(ctx, c.Format, programs, names)
}

func (c *Export) programs() ([]string, error) {
	if len(c.Program) > 0 {
		return c.Program, nil
	}
	settings, err := local.MachineSettings()
	if err != nil {
		return nil, err
	}
	program, err := settings.GuardProgram()
	return []string{program}, err
}
