package main

import (
	"context"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust"
)

type rejectCmd struct {
	seenFlags
	Note string `required:"" help:"Why. Hosts see it."`
	clientFlags
}

func (c *rejectCmd) Run(ctx context.Context, out *printer) error {
	return c.settle(ctx, &c.clientFlags, out, func(server candidate) (verdict, error) {
		if err := c.confirm(ctx, out, server, "Reject this?", coverage(server.seen)...); err != nil {
			return verdict{}, err
		}
		return c.reject(ctx, server.seen, c.Note)
	})
}

func (f *clientFlags) reject(ctx context.Context, seen v1.Reviewed, note string) (verdict, error) {
	return recordVerdict(ctx, f, "/rejections", v1.RejectionRequest{Reviewed: seen, Note: note}, coverage(seen)...)
}

type unapproveCmd struct {
	Server string `arg:"" help:"A server's id, name or endpoint."`
	Note   string `required:"" help:"Why, for the record."`
	clientFlags
}

func (c *unapproveCmd) Run(ctx context.Context, out *printer) error {
	id, err := c.serverID(ctx, c.Server)
	if err != nil {
		return err
	}
	withdrawal, err := recordVerdict(ctx, &c.clientFlags, serverPath(id, "/approval/withdraw"), v1.WithdrawalRequest{Note: c.Note})
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, withdrawal, func() { out.verdict(withdrawal) })
}

type dismissCmd struct {
	Wanted string `arg:"" help:"A URL, package or program, as the queue gives it."`
	Note   string `required:"" help:"Why, for the record."`
	clientFlags
}

func (c *dismissCmd) Run(ctx context.Context, out *printer) error {
	locator := locatorOf(c.Wanted)
	if err := c.dismiss(ctx, locator, c.Note); err != nil {
		return err
	}
	return out.result(c.jsonFlag, locator, func() { out.dismissed(locator) })
}

func (f *clientFlags) dismiss(ctx context.Context, locator trust.Locator, note string) error {
	_, err := postInOrg[trust.Locator](ctx, f, "/dismissals", v1.DismissalRequest{Locator: locator, Note: note})
	return err
}

func (p *printer) dismissed(locator trust.Locator) {
	p.linef("Dismissed %s. It leaves the queue, and hosts get the same answer as before.", locator)
}
