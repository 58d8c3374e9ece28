package reviewer

import (
	"cmp"
	"context"
	"net/http"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/trust"
)

// Approvals is `carded approvals`.
type Approvals struct {
	Server string       `arg:"" optional:"" help:"A server's id, name or endpoint. By default all."`
	At     cli.PastTime `placeholder:"TIME" help:"Only the approvals that were in force at this time, or this long ago. Exit 1 if none was."`
	remote.Flags
}

// Run carries out the command.
func (c *Approvals) Run(ctx context.Context, out *terminal.Printer) (err error) {
	var id string
	if c.Server != "" {
		if id, err = c.ServerID(ctx, c.Server); err != nil {
			return err
		}
	}
	approvals, err := apiclient.Collect(c.Client().Rulings(ctx, id))
	if err == nil && !c.At.IsZero() {
		approvals, err = c.inForce(ctx, approvals)
	}
	if err != nil {
		return err
	}
	names, err := c.serverNames(ctx, id)
	if err != nil {
		return err
	}
	err = out.Result(c.JSONFlag, v1.RulingList{Rulings: approvals}, func() {
		rows := [][]string{{"WHEN", "OUTCOME", "ID", "NAME", "DIGEST", "BY", "TERMS", "NOTE"}}
		for _, a := range approvals {
			rows = append(rows, []string{terminal.Timestamp(a.At), string(a.Outcome), a.ServerID, cmp.Or(names[a.ServerID], "-"), a.Digest.Short(), a.By, termsOf(a), a.Why()})
		}
		out.Listing(rows, "Nothing was approved.")
	})
	if err == nil && !c.At.IsZero() && len(approvals) == 0 {
		return terminal.ExitStatus(terminal.ExitNo)
	}
	return err
}

func termsOf(ruling trust.Ruling) string {
	if ruling.Outcome == trust.Approved {
		return joinTerms(ruling.Terms)
	}
	if ruling.Outcome == trust.Retired {
		return ruling.Release + " until " + terminal.Timestamp(ruling.ExpiresAt)
	}
	return "-"
}

// inForce asks about each server that the history mentions.
func (c *Approvals) inForce(ctx context.Context, history []trust.Ruling) (approvals []trust.Ruling, err error) {
	asked := map[string]bool{}
	for _, entry := range history {
		if asked[entry.ServerID] {
			continue
		}
		asked[entry.ServerID] = true
		approval, err := c.Client().ApprovalAt(ctx, entry.ServerID, c.At.Time)
		if err == nil {
			approvals = append(approvals, approval)
		} else if !apiclient.HasStatus(err, http.StatusNotFound) {
			return nil, err
		}
	}
	return approvals, nil
}

// serverNames returns names by id, of one server or, for "", of all.
func (c *Approvals) serverNames(ctx context.Context, id string) (map[string]string, error) {
	if id != "" {
		server, err := c.Client().Server(ctx, id)
		return map[string]string{id: server.Name}, err
	}
	servers, err := apiclient.Collect(c.Client().Servers(ctx, v1.ServerFilter{Delisted: true}))
	names := map[string]string{}
	for _, server := range servers {
		names[server.ID] = server.Name
	}
	return names, err
}
