package main

import (
	"context"
	"net/url"
	"slices"
	"strconv"

	"github.com/carded-mcp/carded/registry"
)

type listCmd struct {
	Query    string `arg:"" optional:"" help:"Text to find in a name, description, address, tool or scope."`
	Decision string `enum:",allow,review,deny" default:"" placeholder:"VERDICT" help:"Only servers with this decision: allow, review or deny."`
	Delisted bool   `help:"Include servers that their origins no longer list."`
	clientFlags
}

func (c *listCmd) Run(ctx context.Context, out *printer) error {
	servers, err := c.servers(ctx, url.Values{"q": {c.Query}, "decision": {c.Decision}, "delisted": {strconv.FormatBool(c.Delisted)}})
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, registry.ServerList{Servers: servers}, func() {
		rows := [][]string{{"ID", "DECISION", "NAME", "VERSION", "TOOLS", "SIGNATURE", "ADDRESS"}}
		for _, s := range servers {
			tools := "?"
			if s.ToolsKnown {
				tools = strconv.Itoa(len(s.Tools))
			}
			rows = append(rows, []string{s.ID, string(s.Decision), s.Name, s.Version, tools, string(s.Signature.Status), firstAddress(s)})
		}
		out.table(rows)
	})
}

func firstAddress(s registry.Server) string {
	if len(s.Endpoints) > 0 {
		return s.Endpoints[0].URL
	}
	return append(slices.Concat(s.Packages, s.Commands), "-")[0]
}

type showCmd struct {
	Server string `arg:"" help:"A server's id, name or endpoint."`
	clientFlags
}

// shownVersions is how much of a server's history show prints.
const shownVersions = 10

func (c *showCmd) Run(ctx context.Context, out *printer) error {
	server, err := c.server(ctx, c.Server)
	if err != nil {
		return err
	}
	if c.JSON {
		return out.json(server)
	}
	history, err := get[registry.VersionList](ctx, &c.clientFlags, "/v1/servers/"+server.ID+"/versions", url.Values{"limit": {strconv.Itoa(shownVersions)}})
	if err != nil {
		return err
	}
	out.server(server)
	out.linef("")
	out.linef("Versions")
	var rows [][]string
	for _, version := range history.Versions {
		row := []string{"  " + strconv.Itoa(version.Number), timestamp(version.CreatedAt), version.Digest.Short(), version.Label}
		if server.Approval != nil && version.Number == server.Approval.Number {
			row = append(row, "approved")
		}
		rows = append(rows, row)
	}
	out.table(rows)
	return nil
}
