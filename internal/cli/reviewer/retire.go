package reviewer

import (
	"context"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// Retire is `carded retire`.
type Retire struct {
	Server  string         `arg:"" help:"A server's id, name or endpoint."`
	Release string         `arg:"" name:"version" help:"An approved release, as show lists it. Of a digest or commit, the first 12 hex digits will do."`
	After   cli.FutureTime `placeholder:"WHEN" help:"Let hosts use it until then: a duration such as 14d, or a time. By default it ends now."`
	whyFlags
	remote.Flags
}

// Run carries out the command.
func (c *Retire) Run(ctx context.Context, out *terminal.Printer) error {
	id, err := c.ServerID(ctx, c.Server)
	if err != nil {
		return err
	}
	result, err := c.Client().Retire(ctx, id, v1.RetirementRequest{Version: c.Release, At: c.After.Time, Note: c.Note, Reason: c.Reason})
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, result, func() { drawResult(out, result) })
}
