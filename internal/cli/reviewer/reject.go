package reviewer

import (
	"context"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/trust"
)

// whyFlags keep what admins note for each other apart from what hosts are told.
type whyFlags struct {
	Note   string `help:"Why, for the audit trail. Hosts never see it."`
	Reason string `help:"Why. Hosts see it."`
}

// Reject is `carded reject`.
type Reject struct {
	reviewedFlags
	whyFlags
	remote.Flags
}

// Validate insists on a reason or a note.
func (c *Reject) Validate() error { return cli.NeedWhy(c.Note, c.Reason) }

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
		return c.Client().Reject(ctx, v1.RejectionRequest{Reviewed: review.Reviewed, Note: c.Note, Reason: c.Reason})
	})
}

// Unapprove is `carded unapprove`.
type Unapprove struct {
	Server string `arg:"" help:"A server's id, name or endpoint."`
	whyFlags
	remote.Flags
}

// Validate insists on a reason or a note.
func (c *Unapprove) Validate() error { return cli.NeedWhy(c.Note, c.Reason) }

// Run carries out the command.
func (c *Unapprove) Run(ctx context.Context, out *terminal.Printer) error {
	id, err := c.ServerID(ctx, c.Server)
	if err != nil {
		return err
	}
	result, err := c.Client().WithdrawApproval(ctx, id, v1.WithdrawalRequest{Note: c.Note, Reason: c.Reason})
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
