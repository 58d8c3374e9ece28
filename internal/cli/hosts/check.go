package hosts

import (
	"context"
	"strings"

	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/trust"
)

// Check is `carded check`.
type Check struct {
	Target []string `arg:"" help:"A server's URL, a package URL, or after -- a command."`
	Env    []string `env:"-" sep:"none" placeholder:"NAME" help:"A variable, or a key such as headersHelper, that the host's entry sets. Repeatable."`
	remote.Flags
}

// Validate is called by kong. NAME=value would pass for the name of a harmless variable.
func (c *Check) Validate() error { return trust.CheckVariableNames(c.Env) }

// Run carries out the command.
func (c *Check) Run(ctx context.Context, out *terminal.Printer) error {
	if _, err := setUp(&c.Flags, nil, false); err != nil {
		return err
	}
	locator := cli.LocatorOf(c.Target...)
	locator.Env = strings.Join(c.Env, " ")
	decision, err := c.Client().Decide(ctx, locator)
	if err != nil {
		return err
	}
	if err := out.Result(c.JSONFlag, decision, func() { present.Decision(out, decision) }); err != nil || decision.Verdict == trust.Allow {
		return err
	}
	return terminal.ExitStatus(terminal.ExitNo)
}
