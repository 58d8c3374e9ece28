package admin

import (
	"context"
	"slices"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/trust"
)

// List is `carded list`.
type List struct {
	Query    string `arg:"" optional:"" help:"Text to find in a name, description, address, tool or scope."`
	Decision string `enum:",allow,review,deny" default:"" placeholder:"VERDICT" help:"Only servers with this decision: allow, review or deny."`
	Delisted bool   `help:"Include servers that their origins no longer list."`
	remote.Flags
}

// Run carries out the command.
func (c *List) Run(ctx context.Context, out *terminal.Printer) error {
	servers, err := apiclient.Collect(c.Client().Servers(ctx, v1.ServerFilter{Query: c.Query, Decision: trust.Verdict(c.Decision), Delisted: c.Delisted}))
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, v1.ServerList{Servers: servers}, func() {
		rows := [][]string{{"ID", "DECISION", "NAME", "VERSION", "TOOLS", "SIGNATURE", "ADDRESS"}}
		for _, s := range servers {
			rows = append(rows, []string{s.ID, string(s.Decision), s.Name, s.Version, toolCount(s), string(s.Signature.Status), firstAddress(s)})
		}
		out.Table(rows)
	})
}

func toolCount(s v1.Server) string {
	if !s.ShowsTools() {
		return "?"
	}
	return strconv.Itoa(len(s.AllTools()))
}

func firstAddress(s v1.Server) string {
	if len(s.Endpoints) > 0 {
		return s.Endpoints[0].URL
	}
	return append(slices.Concat(s.Packages, s.Commands), "-")[0]
}
