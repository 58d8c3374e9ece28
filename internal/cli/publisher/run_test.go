package publisher

import (
	"github.com/alecthomas/kong"

	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/offline"
)

// run runs one of the commands that a publisher uses.
var run = cli.Program[struct {
	Init    Init           `cmd:"" launches:""`
	Lint    Lint           `cmd:""`
	Sign    Sign           `cmd:""`
	Verify  offline.Verify `cmd:""`
	Version kong.VersionFlag
}]{}.Run
