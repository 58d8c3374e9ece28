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
	locator := locatorOf(c.Target...)
	decision, err := getInOrg[trust.Decision](ctx, &c.clientFlags, "/decision", url.Values{"url": {locator.Endpoint}, "package": {locator.Package}, "command": {locator.Command}})
	if err != nil {
		return err
	}
	if err := out.result(c.jsonFlag, decision, func() { out.decision(decision) }); err != nil || decision.Verdict == trust.Allow {
		return err
	}
	return exitStatus(exitNo)
}

// wayOf reads arguments as a package URL, a server's URL, or else a command.
func locatorOf(args ...string) trust.Locator {
	switch first := args[0]; {
	case len(args) == 1 && strings.HasPrefix(first, "pkg:"):
		return trust.Locator{Package: first}
	case len(args) == 1 && strings.Contains(first, "://"):
		return trust.Locator{Endpoint: first}
	}
	return trust.Locator{Command: card.Command(args).String()}
}
