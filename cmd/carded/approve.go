package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/carded-mcp/carded/registry"
	"github.com/carded-mcp/carded/trust"
)

type approveCmd struct {
	Server        string   `arg:"" help:"A server's id, name or endpoint."`
	Digest        string   `placeholder:"DIGEST" help:"The digest that you reviewed, whole or as its first 12 hex digits. Without it the server is shown and you are asked."`
	Yes           bool     `short:"y" help:"Approve whatever is current, without asking."`
	Value         []string `sep:"none" placeholder:"NAME=VALUE" help:"Allow a value, or any, for a template variable or query parameter. Repeatable."`
	AllowUnpinned bool     `help:"Accept a package that is not pinned to one version."`
	Note          string   `help:"Why, for the record."`
	clientFlags
}

func (c *approveCmd) Run(ctx context.Context, out *printer) error {
	terms, err := c.terms()
	if err != nil {
		return err
	}
	server, err := c.server(ctx, c.Server)
	if err != nil {
		return err
	}
	if err := c.review(out, server); err != nil {
		return err
	}
	path, err := c.inOrg(ctx, "/approvals")
	if err != nil {
		return err
	}
	approval, err := post[trust.Approval](ctx, &c.clientFlags, path, registry.ApprovalRequest{Shown: registry.Shown{ServerID: server.ID, Digest: server.Digest}, Terms: terms, Note: c.Note})
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, approval, func() {
		out.linef("Approved %s at %s for %s.", server.Name, approval.Digest.Short(), approval.Org)
	})
}

func (c *approveCmd) terms() (trust.Terms, error) {
	terms := trust.Terms{Values: map[string][]string{}, AllowUnpinned: c.AllowUnpinned}
	for _, pair := range c.Value {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return terms, errors.New("--value takes NAME=VALUE")
		}
		terms.Values[name] = append(terms.Values[name], value)
	}
	return terms, nil
}

// review makes sure that the version about to be approved is one that was seen.
func (c *approveCmd) review(out *printer, server registry.Server) error {
	switch {
	case c.Digest != "":
		if c.Digest != server.Digest.String() && c.Digest != server.Digest.Short() {
			return fmt.Errorf("the server's digest is now %s: see what changed with `carded show %s`", server.Digest.Short(), server.ID)
		}
	case c.Yes:
	case !out.interactive() || c.JSON:
		return fmt.Errorf("say what you reviewed with --digest (it is now %s), or approve unseen with --yes", server.Digest.Short())
	default:
		out.server(server)
		if !out.confirm("Approve this?") {
			return exitStatus(exitNo)
		}
	}
	return nil
}
