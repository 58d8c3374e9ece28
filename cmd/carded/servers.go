package main

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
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
	return out.result(c.jsonFlag, v1.ServerList{Servers: servers}, func() {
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

func firstAddress(s v1.Server) string {
	if len(s.Endpoints) > 0 {
		return s.Endpoints[0].URL
	}
	return append(slices.Concat(s.Packages, s.Commands), "-")[0]
}

type showCmd struct {
	Server string `arg:"" help:"A server's id, name or endpoint."`
	Facts  bool   `help:"Also print every fact whole, such as each tool's description and schema."`
	clientFlags
}

// shownServer is what show --json prints, and what approve --from reads back.
type shownServer struct {
	v1.Server
	Reported        []v1.ReportedFact  `json:"reported,omitempty"`
	ReportedChanges card.Changes       `json:"reported_changes,omitempty"`
	Refused         []v1.ReportedFact  `json:"refused,omitempty"`
	ReviewedTools   []card.ToolSummary `json:"reviewed_tools,omitempty"`
	Facts           card.Facts         `json:"facts,omitempty"`
}

// shownVersions is how much of a server's history show prints.
const shownVersions = 10

func (c *showCmd) Run(ctx context.Context, out *printer) error {
	item, err := c.item(ctx)
	if err != nil {
		return err
	}
	server := item.Server
	var facts card.Facts
	if c.Facts {
		if facts, err = c.facts(ctx, server); err != nil {
			return err
		}
	}
	if c.JSON {
		return out.json(shownServer{*server, item.Reported, item.ReportedChanges, item.Refused, item.ReviewedTools, facts})
	}
	history, err := get[v1.VersionList](ctx, &c.clientFlags, "/v1/servers/"+server.ID+"/versions", url.Values{"limit": {strconv.Itoa(shownVersions)}})
	if err != nil {
		return err
	}
	if out.item(item); c.Facts {
		out.facts(facts)
	}
	out.heading("Versions")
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

// item returns the server with what waits on it or, for a caller who does not
// review it, alone.
func (c *showCmd) item(ctx context.Context) (v1.Review, error) {
	id, err := c.serverID(ctx, c.Server)
	if err != nil {
		return v1.Review{}, err
	}
	item, err := c.review(ctx, id)
	if !isRefusal(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound) {
		return item, err
	}
	server, err := c.server(ctx, id)
	return v1.Review{Server: &server}, err
}

// facts returns those of the very version that the server was shown at.
func (f *clientFlags) facts(ctx context.Context, server *v1.Server) (card.Facts, error) {
	version, err := get[v1.VersionDetail](ctx, f, "/v1"+serverPath(server.ID, "/versions/"+server.Digest.String()), nil)
	return version.Facts, err
}
