package crawler

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/launch"
)

// Launch runs a local server and reports on it. It is for a user's own machine:
// the registry never runs a command. The command is no part of the report, since
// it may hold a credential.
func Launch(ctx context.Context, command launch.Command, stderr io.Writer) (Report, error) {
	ctx, cancel := context.WithTimeout(ctx, MaxDuration) // a launcher may download first
	defer cancel()
	o, failure := mcpwire.ObserveCommand(ctx, command, stderr)
	if o.Greeting == nil {
		return Report{}, fmt.Errorf("%s did not answer as an MCP server on stdio: %w", command[0], failure)
	}
	body, err := o.Marshal()
	if err != nil {
		return Report{}, err
	}
	listing, err := card.ReadObservation(card.TransportStdio+ObservedSuffix, body, card.Observed)
	if err != nil {
		return Report{}, err
	}
	server := card.Merge([]card.Listing{listing})[0]
	report := Report{Servers: []Found{{Surface: server, SeenAt: time.Now()}}, Problems: server.Notices(), Partial: failure != nil}
	if failure != nil {
		report.Problems = append(report.Problems, probeProblem("", failure))
	}
	report.Problems = tidy(report.Problems, func(string) bool { return false })
	return report, nil
}
