package main

import (
	"context"
	"net/url"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

type checkCmd struct {
	Target []string `arg:"" help:"A server's URL, a package URL, or after -- a command."`
	clientFlags
}

func (c *checkCmd) Run(ctx context.Context, out *printer) error {
	path, err := c.inOrg(ctx, "/decision")
	if err != nil {
		return err
	}
	decision, err := get[trust.Decision](ctx, &c.clientFlags, path, c.question())
	if err != nil {
		return err
	}
	if err := out.result(c.jsonFlag, decision, func() { out.decision(decision) }); err != nil || decision.Verdict == trust.Allow {
		return err
	}
	return exitStatus(exitNo)
}

func (c *checkCmd) question() url.Values {
	switch first := c.Target[0]; {
	case len(c.Target) == 1 && strings.HasPrefix(first, "pkg:"):
		return url.Values{"package": {first}}
	case len(c.Target) == 1 && strings.Contains(first, "://"):
		return url.Values{"url": {first}}
	}
	return url.Values{"command": {card.Command(c.Target).String()}}
}
