package main

import (
	"context"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
)

type orgsCmd struct {
	Create orgsCreateCmd `cmd:"" help:"Create an organisation. Only an operator can."`
	List   orgsListCmd   `cmd:"" help:"List the organisations that the token may act in."`
}

type orgsCreateCmd struct {
	Name string `arg:"" help:"Lower-case letters, digits and hyphens."`
	clientFlags
}

func (c *orgsCreateCmd) Run(ctx context.Context, out *printer) error {
	org, err := post[v1.Organization](ctx, &c.clientFlags, "/v1/orgs", v1.OrganizationRequest{Name: c.Name})
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, org, func() {
		out.linef("Created %s. Give it an admin with `carded tokens create NAME --role admin --org %[1]s`.", org.Name)
	})
}

type orgsListCmd struct{ clientFlags }

func (c *orgsListCmd) Run(ctx context.Context, out *printer) error {
	list, err := get[v1.OrganizationList](ctx, &c.clientFlags, "/v1/orgs", nil)
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, list, func() {
		rows := [][]string{{"NAME", "CREATED", "POLICY VERSION"}}
		for _, org := range list.Organizations {
			rows = append(rows, []string{org.Name, timestamp(org.CreatedAt), strconv.Itoa(org.PolicyVersion)})
		}
		out.table(rows)
	})
}
