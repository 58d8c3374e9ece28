package hosts

import (
	"context"

	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// BasePath is `carded base-path`.
type BasePath struct {
	Off bool `help:"Turn it off instead."`
	remote.Flags
}

// Run carries out the command.
func (c *BasePath) Run(ctx context.Context, out *terminal.Printer) error {
	change := c.Client().RotateBasePath
	if c.Off {
		change = c.Client().DisableBasePath
	}
	base, err := change(ctx)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, base, func() {
		if c.Off {
			out.Linef("The base path of %s is off.", base.Org)
			return
		}
		out.Linef("Give hosts this as their MCP registry URL. It replaces any earlier one, and is not shown again:")
		out.Linef("")
		out.Linef("  %s", base.URL)
	})
}
