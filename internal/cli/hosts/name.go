package hosts

import (
	"context"
	"errors"

	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// Name is `carded name`.
type Name struct {
	Server  string `arg:"" help:"A server's id, name or endpoint."`
	Name    string `arg:"" optional:"" help:"Lower-case letters, digits and hyphens, such as issues."`
	Default bool   `env:"-" help:"Go back to the name that carded makes."`
	remote.Flags
}

// Run carries out the command.
func (c *Name) Run(ctx context.Context, out *terminal.Printer) error {
	if (c.Name == "") != c.Default {
		return errors.New("give either a name or --default")
	}
	id, err := c.ServerID(ctx, c.Server)
	if err != nil {
		return err
	}
	named, err := c.Client().SetExportName(ctx, id, c.Name)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, named, func() {
		if named.Name == "" {
			out.Linef("The server has no chosen name now. It is not approved, so no export lists it.")
			return
		}
		out.Linef("Exports call it %s. Hosts that match names need the new export, and entries of that name.", named.Name)
	})
}
