package main

import (
	"context"

	"github.com/carded-mcp/carded/api"
	"github.com/carded-mcp/carded/registry"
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

func (f *clientFlags) reject(ctx context.Context, seen registry.Shown, note string) (verdict, error) {
	return recordVerdict(ctx, f, "/rejections", registry.RejectionRequest{Shown: seen, Note: note}, coverage(seen)...)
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
	withdrawal, err := recordVerdict(ctx, &c.clientFlags, serverPath(id, "/approval/withdraw"), api.Note{Note: c.Note})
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
	way := wayOf(c.Wanted)
	if err := c.dismiss(ctx, way, c.Note); err != nil {
		return err
	}
	return out.result(c.jsonFlag, way, func() { out.dismissed(way) })
}

func (f *clientFlags) dismiss(ctx context.Context, way trust.Way, note string) error {
	_, err := postInOrg[trust.Way](ctx, f, "/dismissals", registry.DismissalRequest{Way: way, Note: note})
	return err
}

func (p *printer) dismissed(way trust.Way) {
	p.linef("Dismissed %s. It leaves the queue, and hosts get the same answer as before.", way)
}
