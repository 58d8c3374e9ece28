package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/mcpwire"
)

type addCmd struct {
	Source string `arg:"" optional:"" help:"A domain, a card's URL or an MCP endpoint; adding it again crawls it again. For a stdio server a package URL, or -- and its command, or both."`
	Name   string `group:"For a stdio server" help:"Adding the same name again makes a new version (default: the command or package)."`
	Probe  bool   `group:"For a stdio server" help:"Run the command on this machine, and record the tools that it shows. Otherwise nothing is run."`
	clientFlags
}

func (c *addCmd) Run(ctx context.Context, out *printer, command launchCommand) error {
	isPackage := strings.HasPrefix(c.Source, "pkg:")
	switch {
	case c.Probe && len(command) == 0:
		return errors.New("--probe needs -- and the command to run")
	case isPackage, c.Source == "" && len(command) > 0:
		return c.addLocal(ctx, out, command)
	case c.Source == "" || len(command) > 0:
		return errors.New("give either an origin, or a package URL, or -- and a command")
	case c.Name != "":
		return errors.New("--name is for a stdio server; an origin names its own")
	}
	return c.addOrigin(ctx, out)
}

func (c *addCmd) addOrigin(ctx context.Context, out *printer) error {
	origin, err := post[v1.Origin](ctx, &c.clientFlags, "/v1/origins", v1.OriginRequest{URL: c.Source, Org: c.Org})
	if err != nil {
		return err
	}
	report, err := c.crawl(ctx, origin.ID)
	if err != nil {
		return err
	}
	added := struct {
		ID string `json:"id"`
		v1.CrawlReport
	}{origin.ID, report}
	return out.result(c.jsonFlag, added, func() {
		out.linef("Watching %s as %s", origin.URL, origin.ID)
		out.linef("")
		out.report(report)
	})
}

func (c *addCmd) addLocal(ctx context.Context, out *printer, command launchCommand) error {
	path, err := c.inOrg(ctx, "/servers")
	if err != nil {
		return err
	}
	request := v1.LocalServerRequest{Name: c.Name, Package: c.Source, Command: command}
	if c.Probe {
		if request.Observation, err = probeCommand(ctx, out, command); err != nil {
			return err
		}
	}
	server, err := post[v1.Server](ctx, &c.clientFlags, path, request)
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, server, func() { out.server(server) })
}

// probeCommand runs a server and returns its observation. It refuses half a list,
// which would be approved as if it were all.
func probeCommand(ctx context.Context, out *printer, command launchCommand) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, crawler.MaxDuration) // a launcher may download first
	defer cancel()
	observation, err := mcpwire.ObserveCommand(ctx, command, out.diagnostics())
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read as an MCP server on stdio, so nothing was added: %w", command[0], err)
	}
	return observation.Marshal()
}
