package reviewer

import (
	"context"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/trust"
)

type Reject struct {
	seenFlags
	Note string `required:"" help:"Why. Hosts see it."`
	remote.Flags
}

func (c *Reject) Run(ctx context.Context, out *terminal.Printer) error {
	return c.settle(ctx, &c.Flags, out, func(server candidate) (verdict, error) {
		if err := c.confirm(ctx, out, server, "Reject this?", coverage(server.seen)...); err != nil {
			return verdict{}, err
		}
		return reject(ctx, &c.Flags, server.seen, c.Note)
	})
}

func reject(ctx context.Context, f *remote.Flags, seen v1.Reviewed, note string) (verdict, error) {
	return recordVerdict(ctx, f, "/rejections", v1.RejectionRequest{Reviewed: seen, Note: note}, coverage(seen)...)
}

type Unapprove struct {
	Server string `arg:"" help:"A server's id, name or endpoint."`
	Note   string `required:"" help:"Why, for the record."`
	remote.Flags
}

func (c *Unapprove) Run(ctx context.Context, out *terminal.Printer) error {
	id, err := c.ServerID(ctx, c.Server)
	if err != nil {
		return err
	}
	withdrawal, err := recordVerdict(ctx, &c.Flags, serverPath(id, "/approval/withdraw"), v1.WithdrawalRequest{Note: c.Note})
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, withdrawal, func() { printVerdict(out, withdrawal) })
}

type Dismiss struct {
	Wanted string `arg:"" help:"A URL, package or program, as the queue gives it."`
	Note   string `required:"" help:"Why, for the record."`
	remote.Flags
}

func (c *Dismiss) Run(ctx context.Context, out *terminal.Printer) error {
	locator := cli.LocatorOf(c.Wanted)
	if err := dismiss(ctx, &c.Flags, locator, c.Note); err != nil {
		return err
	}
	return out.Result(c.JSONFlag, locator, func() { printDismissed(out, locator) })
}

func dismiss(ctx context.Context, f *remote.Flags, locator trust.Locator, note string) error {
	_, err := postInOrg[trust.Locator](ctx, f, "/dismissals", v1.DismissalRequest{Locator: locator, Note: note})
	return err
}

func printDismissed(p *terminal.Printer, locator trust.Locator) {
	p.Linef("Dismissed %s. It leaves the queue, and hosts get the same answer as before.", locator)
}
