package reviewer

import (
	"context"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/trust"
)

// Reject is `carded reject`.
type Reject struct {
	reviewedFlags
	Note string `required:"" help:"Why. Hosts see it."`
	remote.Flags
}

// Run carries out the command.
func (c *Reject) Run(ctx context.Context, out *terminal.Printer) error {
	return c.settle(ctx, &c.Flags, out, func(review v1.Review) (v1.RulingResult, error) {
		review.Reviewed = c.request(review).Reviewed
		if c.asks() {
			drawFindings(out.Dialogue(), review)
			if err := confirm(ctx, out, "Reject this?"); err != nil {
				return v1.RulingResult{}, err
			}
		}
		return c.Client().Reject(ctx, v1.RejectionRequest{Reviewed: review.Reviewed, Note: c.Note})
	})
}

// Unapprove is `carded unapprove`.
type Unapprove struct {
	Server string `arg:"" help:"A server's id, name or endpoint."`
	Note   string `required:"" help:"Why, for the record."`
	remote.Flags
}

// Run carries out the command.
func (c *Unapprove) Run(ctx context.Context, out *terminal.Printer) error {
	id, err := c.ServerID(ctx, c.Server)
	if err != nil {
		return err
	}
	result, err := c.Client().WithdrawApproval(ctx, id, c.Note)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, result, func() { drawResult(out, result) })
}

// Dismiss is `carded dismiss`.
type Dismiss struct {
	Wanted []string `arg:"" help:"A URL, package or program, as the queue gives it, or -- and one launch of a package."`
	Note   string   `required:"" help:"Why, for the record."`
	remote.Flags
}

// Run carries out the command.
func (c *Dismiss) Run(ctx context.Context, out *terminal.Printer) error {
	wanted, isPackage := packageNamed(c.Wanted)
	if !isPackage {
		wanted = cli.LocatorOf(c.Wanted...)
	}
	locator, err := c.Client().Dismiss(ctx, v1.DismissalRequest{Locator: wanted, Note: c.Note})
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, locator, func() { drawDismissal(out, locator) })
}

func drawDismissal(p *terminal.Printer, locator trust.Locator) {
	p.Linef("Dismissed %s. It leaves the queue, and hosts get the same answer as before.", locator)
}
