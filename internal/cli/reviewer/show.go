package reviewer

import (
	"context"
	"net/http"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

type Show struct {
	Server string `arg:"" help:"A server's id, name or endpoint."`
	Facts  bool   `help:"Also print every fact whole, such as each tool's description and schema."`
	remote.Flags
}

// shownServer is what show --json prints, and what approve --from reads back.
type shownServer struct {
	v1.Server
	Reviewed        v1.Reviewed        `json:"reviewed,omitzero"`
	Reported        []v1.ReportedFact  `json:"reported,omitempty"`
	ReportedChanges card.Changes       `json:"reported_changes,omitempty"`
	Refused         []v1.ReportedFact  `json:"refused,omitempty"`
	ReviewedTools   []card.ToolSummary `json:"reviewed_tools,omitempty"`
	Facts           card.Facts         `json:"facts,omitempty"`
}

// shownVersions is how much of a server's history show prints.
const shownVersions = 10

func (c *Show) Run(ctx context.Context, out *terminal.Printer) error {
	item, err := c.item(ctx)
	if err != nil {
		return err
	}
	server := item.Server
	var facts card.Facts
	if c.Facts {
		if facts, err = fetchFacts(ctx, &c.Flags, server); err != nil {
			return err
		}
	}
	if c.JSON {
		return out.JSON(shownServer{*server, item.Reviewed, item.Reported, item.ReportedChanges, item.Refused, item.ReviewedTools, facts})
	}
	history, err := apiclient.Collect(c.Client().Versions(ctx, server.ID))
	if err != nil {
		return err
	}
	printItem(out, item)
	if c.Facts {
		printFacts(out, facts)
	}
	out.Heading("Versions")
	var rows [][]string
	for _, version := range history[:min(len(history), shownVersions)] {
		row := []string{"  " + strconv.Itoa(version.Number), terminal.Timestamp(version.CreatedAt), version.Digest.Short(), version.Label}
		if server.Approval != nil && version.Number == server.Approval.Number {
			row = append(row, "approved")
		}
		rows = append(rows, row)
	}
	out.Table(rows)
	return nil
}

// item returns the server with what waits on it or, for a caller who does not
// review it, alone.
func (c *Show) item(ctx context.Context) (v1.Review, error) {
	id, err := c.ServerID(ctx, c.Server)
	if err != nil {
		return v1.Review{}, err
	}
	item, err := fetchReview(ctx, &c.Flags, id)
	if !apiclient.HasStatus(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound) {
		return item, err
	}
	server, err := c.Client().Server(ctx, id)
	return v1.Review{QueueItem: v1.QueueItem{Server: &server}}, err
}

// fetchFacts returns those of the very version that the server was shown at.
func fetchFacts(ctx context.Context, f *remote.Flags, server *v1.Server) (card.Facts, error) {
	version, err := f.Client().Version(ctx, server.ID, server.Digest.String())
	return version.Facts, err
}
