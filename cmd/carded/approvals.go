package main

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust"
)

type approvalsCmd struct {
	Server string   `arg:"" optional:"" help:"A server's id, name or endpoint. By default all."`
	At     pastTime `placeholder:"TIME" help:"Only the approvals that were in force at this time, or this long ago. Exit 1 if none was."`
	clientFlags
}

func (c *approvalsCmd) Run(ctx context.Context, out *printer) (err error) {
	var id string
	if c.Server != "" {
		if id, err = c.serverID(ctx, c.Server); err != nil {
			return err
		}
	}
	approvals, err := c.approvals(ctx, url.Values{"server_id": {id}})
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
	err = out.result(c.jsonFlag, v1.RulingList{Rulings: approvals}, func() {
		rows := [][]string{{"WHEN", "OUTCOME", "ID", "NAME", "DIGEST", "BY", "TERMS", "NOTE"}}
		for _, a := range approvals {
			terms := "-"
			if a.Outcome == trust.Approved {
				terms = joinTerms(a.Terms)
			}
			rows = append(rows, []string{timestamp(a.At), string(a.Outcome), a.ServerID, cmp.Or(names[a.ServerID], "-"), a.Digest.Short(), a.By, terms, a.Note})
		}
		out.listing(rows, "Nothing was approved.")
	})
	if err == nil && !c.At.IsZero() && len(approvals) == 0 {
		return exitStatus(exitNo)
	}
	return err
}

// inForce asks about each server that the history mentions.
func (c *approvalsCmd) inForce(ctx context.Context, history []trust.Ruling) (approvals []trust.Ruling, err error) {
	asked := map[string]bool{}
	for _, entry := range history {
		if asked[entry.ServerID] {
			continue
		}
		asked[entry.ServerID] = true
		approval, err := getInOrg[trust.Ruling](ctx, &c.clientFlags, serverPath(entry.ServerID, "/approval"), url.Values{"at": {c.At.query()}})
		if err == nil {
			approvals = append(approvals, approval)
		} else if !isRefusal(err, http.StatusNotFound) {
			return nil, err
		}
	}
	return approvals, nil
}

// serverNames returns names by id, of one server or, for "", of all.
func (c *approvalsCmd) serverNames(ctx context.Context, id string) (map[string]string, error) {
	if id != "" {
		server, err := c.server(ctx, id)
		return map[string]string{id: server.Name}, err
	}
	servers, err := c.servers(ctx, url.Values{"delisted": {"true"}})
	names := map[string]string{}
	for _, server := range servers {
		names[server.ID] = server.Name
	}
	return names, err
}

// approvals returns approvals, rejections and withdrawals, newest first.
func (f *clientFlags) approvals(ctx context.Context, query url.Values) (approvals []trust.Ruling, err error) {
	err = pagesInOrg(ctx, f, "/approvals", query, func(page v1.RulingList) string {
		approvals = append(approvals, page.Rulings...)
		return page.NextCursor
	})
	return approvals, err
}
