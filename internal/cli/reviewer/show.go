package reviewer

import (
	"context"
	"net/http"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// Show is `carded show`.
type Show struct {
	Server string `arg:"" help:"A server's id, name or endpoint."`
	Facts  bool   `help:"Also print every fact whole, such as each tool's description and schema."`
	remote.Flags
}

// shownServer is what show --json prints, and what approve --from reads back.
type shownServer struct {
	v1.Server
	Reported        []v1.ReportedFact  `json:"reported,omitempty"`
	ReportedChanges card.Changes       `json:"reported_changes,omitempty"`
	Refused         []v1.ReportedFact  `json:"refused,omitempty"`
	ReviewedTools   []card.ToolSummary `json:"reviewed_tools,omitempty"`
	Facts           card.Facts         `json:"facts,omitempty"`
	// Review is the same as an item of queue --json. Only an admin gets it.
	Review v1.Review `json:"review,omitzero"`
}

// shownVersions is how much of a server's history show prints.
const shownVersions = 10

// Run carries out the command.
func (c *Show) Run(ctx context.Context, out *terminal.Printer) error {
	shown, err := c.fetch(ctx)
	if err != nil {
		return err
	}
	if c.Facts {
		shown.Facts, err = factsOf(ctx, c.Client(), shown.Server)
		if err != nil {
			return err
		}
	}
	if c.JSON {
		return out.JSON(shown)
	}
	versions, err := c.versionRows(ctx, shown.Server)
	if err != nil {
		return err
	}
	if shown.Review.Server != nil {
		drawReview(out, shown.Review)
	} else {
		present.Server(out, shown.Server)
	}
	if c.Facts {
		drawFacts(out, shown.Facts)
	}
	out.Heading("Versions")
	out.Table(versions)
	return nil
}

// fetch returns the server with its review or, for a caller who may not review it, alone.
func (c *Show) fetch(ctx context.Context) (shownServer, error) {
	id, err := c.ServerID(ctx, c.Server)
	if err != nil {
		return shownServer{}, err
	}
	review, err := c.Client().Review(ctx, id)
	if apiclient.HasStatus(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound) {
		server, err := c.Client().Server(ctx, id)
		return shownServer{Server: server}, err
	} else if err != nil {
		return shownServer{}, err
	}
	return shownServer{
		Server: *review.Server, Reported: review.Reported, ReportedChanges: review.ReportedChanges,
		Refused: review.Refused, ReviewedTools: review.ReviewedTools, Review: review,
	}, nil
}

// versionRows describes the latest versions, newest first.
func (c *Show) versionRows(ctx context.Context, server v1.Server) (rows [][]string, err error) {
	for version, err := range c.Client().Versions(ctx, server.ID) {
		if err != nil {
			return nil, err
		}
		row := []string{"  " + strconv.Itoa(version.Number), terminal.Timestamp(version.CreatedAt), version.Digest.Short(), terminal.Shorten(version.Label, terminal.NameWidth)}
		if server.Approval != nil && version.Number == server.Approval.Number {
			row = append(row, "approved")
		}
		rows = append(rows, row)
		if len(rows) == shownVersions {
			break
		}
	}
	return rows, nil
}

// factsOf returns the facts of the very version that the server was shown at.
func factsOf(ctx context.Context, client *apiclient.OrgClient, server v1.Server) (card.Facts, error) {
	version, err := client.Version(ctx, server.ID, server.Digest.String())
	return version.Facts, err
}
