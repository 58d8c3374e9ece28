package admin

import (
	"context"
	"strconv"

	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// Orgs is `carded orgs`.
type Orgs struct {
	Create orgsCreateCmd `cmd:"" help:"Create an organisation. Only an operator can."`
	List   orgsListCmd   `cmd:"" help:"List the organisations that the token may act in."`
}

type orgsCreateCmd struct {
	Name string `arg:"" help:"Lower-case letters, digits and hyphens."`
	remote.Flags
}

func (c *orgsCreateCmd) Run(ctx context.Context, out *terminal.Printer) error {
	org, err := c.Client().CreateOrganization(ctx, c.Name)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, org, func() {
		out.Linef("Created %s. Give it an admin with `carded tokens create NAME --role admin --org %[1]s`.", org.Name)
	})
}

type orgsListCmd struct{ remote.Flags }

func (c *orgsListCmd) Run(ctx context.Context, out *terminal.Printer) error {
	list, err := c.Client().Organizations(ctx)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, list, func() {
		rows := [][]string{{"NAME", "CREATED", "POLICY VERSION"}}
		for _, org := range list.Organizations {
			rows = append(rows, []string{org.Name, terminal.Timestamp(org.CreatedAt), strconv.Itoa(org.PolicyVersion)})
		}
		out.Table(rows)
	})
}
