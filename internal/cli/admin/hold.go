package admin

import (
	"context"

	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// ReleaseHold is `carded release-hold`.
type ReleaseHold struct {
	Note string `help:"What was checked, for the record."`
	remote.Flags
}

// Run carries out the command.
func (c *ReleaseHold) Run(ctx context.Context, out *terminal.Printer) error {
	result, err := c.Client().ReleaseHold(ctx, c.Note)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, result, func() {
		if result.Released {
			out.Linef("Released the hold. Approvals and policies decide again.")
		} else {
			out.Linef("The registry was not on hold.")
		}
	})
}
