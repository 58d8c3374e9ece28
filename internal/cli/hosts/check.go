package hosts

import (
	"context"

	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/trust"
)

// Check is `carded check`.
type Check struct {
	Target []string `arg:"" help:"A server's URL, a package URL, or after -- a command."`
	remote.Flags
}

// Run carries out the command.
func (c *Check) Run(ctx context.Context, out *terminal.Printer) error {
	decision, err := c.Client().Decide(ctx, cli.LocatorOf(c.Target...))
	if err != nil {
		return err
	}
	if err := out.Result(c.JSONFlag, decision, func() { present.Decision(out, decision) }); err != nil || decision.Verdict == trust.Allow {
		return err
	}
	return terminal.ExitStatus(terminal.ExitNo)
}
