package admin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/launch"
)

// Add is `carded add`.
type Add struct {
	Source          string `arg:"" optional:"" help:"A domain, a card's URL or an MCP endpoint; adding it again crawls it again. For a stdio server a package URL, or -- and its command, or both."`
	Name            string `group:"For a stdio server" help:"Adding the same name again makes a new version (default: the command or package)."`
	Probe           bool   `group:"For a stdio server" help:"Run the command on this machine, and record the tools that it shows. Otherwise nothing is run."`
	CredentialFlags `group:"For a server behind sign-in"`
	remote.Flags
}

// Run carries out the command.
func (c *Add) Run(ctx context.Context, out *terminal.Printer, command cli.LaunchCommand) error {
	isPackage := strings.HasPrefix(c.Source, "pkg:")
	switch {
	case c.Probe && len(command) == 0:
		return errors.New("--probe needs -- and the command to run")
	case c.given() && (isPackage || c.Source == ""):
		return errors.New("a credential is for a remote server; give its URL")
	case isPackage, c.Source == "" && len(command) > 0:
		return c.addLocal(ctx, out, command)
	case c.Source == "" || len(command) > 0:
		return errors.New("give either an origin, or a package URL, or -- and a command")
	case c.Name != "":
		return errors.New("--name is for a stdio server; an origin names its own")
	}
	return c.addOrigin(ctx, out)
}

func (c *Add) addOrigin(ctx context.Context, out *terminal.Printer) error {
	origin, err := c.register(ctx, out)
	if err != nil {
		return err
	}
	report, err := c.Client().Crawl(ctx, origin.ID)
	if err != nil {
		return err
	}
	if origin.SignedInTwin != "" {
		signedIn, err := c.Client().Crawl(ctx, origin.SignedInTwin)
		if err != nil {
			return err
		}
		report.Servers, report.Problems = append(signedIn.Servers, report.Servers...), append(signedIn.Problems, report.Problems...)
		report.CredentialFailed = signedIn.CredentialFailed
	}
	added := struct {
		ID string `json:"id"`
		v1.CrawlReport
	}{origin.ID, report}
	err = out.Result(c.JSONFlag, added, func() {
		out.Linef("Watching %s as %s", origin.URL, origin.ID)
		if origin.Credential != nil {
			out.Wrapf("", "It is crawled with %s, and only %s sees what that shows.", origin.Credential.Describe(), origin.Owner)
		}
		if origin.SignedInTwin != "" {
			out.Wrapf("", "It was also crawled signed in, as %s. That listing comes first.", origin.SignedInTwin)
		}
		out.Linef("")
		present.Report(out, report)
		if origin.Credential == nil && origin.SignedInTwin == "" {
			suggestSignIn(out, report.Servers)
		}
	})
	if err == nil && c.given() && report.CredentialFailed {
		return errors.New("the credential is stored, but it fails; add the server again to replace it")
	}
	return err
}

func (c *Add) register(ctx context.Context, out *terminal.Printer) (v1.Origin, error) {
	if c.given() {
		return c.add(ctx, out, c.Client(), c.Source)
	}
	return c.Client().AddOrigin(ctx, v1.OriginRequest{URL: c.Source, Org: c.Org})
}

// suggestSignIn says how to see the tools of the first server that hides them.
func suggestSignIn(out *terminal.Printer, servers []v1.Server) {
	for _, server := range servers {
		if endpoint := server.EndpointBehindSignIn(); endpoint != "" {
			out.Linef("")
			out.Linef("%s asks for sign-in. To see its tools, run one of:", server.Name)
			out.Linef("  %s", launch.Command{"carded", "add", endpoint, "--sign-in"})
			out.Linef("  %s", launch.Command{"carded", "add", endpoint, "--header-env", "Authorization=VARIABLE"})
			return
		}
	}
}

func (c *Add) addLocal(ctx context.Context, out *terminal.Printer, command cli.LaunchCommand) error {
	// The token is tried first, so that nothing runs if it is refused.
	_, err := c.Client().Org(ctx)
	if err != nil {
		return err
	}
	request := v1.LocalServerRequest{Name: c.Name, Package: c.Source, Command: launch.Redact(launch.Command(command))} // a secret need not leave this machine
	if c.Probe {
		request.Observation, err = probeCommand(ctx, out, command)
		if err != nil {
			return err
		}
	}
	server, err := c.Client().AddLocalServer(ctx, request)
	if err != nil {
		return err
	}
	if launch.HasSecret(launch.Command(command)) {
		out.Warnf("What looks like a secret in the command became a placeholder, and was not stored. Each host gives its own.")
	}
	return out.Result(c.JSONFlag, server, func() { present.Server(out, server) })
}

// probeCommand runs a server and returns its observation. It refuses half a list,
// which would be approved as if it were all.
func probeCommand(ctx context.Context, out *terminal.Printer, command cli.LaunchCommand) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, crawler.MaxDuration) // a launcher may download first
	defer cancel()
	// The variables are the admin's own, but a project must not lend its code to the package.
	machine := local.Here(local.Settings{})
	p, err := machine.Prepare(machine.WithBareNames(launch.Command(command)), machine.Dropped(nil))
	if err != nil {
		return nil, fmt.Errorf("nothing was added: %w", err)
	}
	defer p.Remove()
	observation, err := mcpwire.ObserveProcess(ctx, mcpwire.Process{Argv: p.Argv, Environ: p.Environ, Dir: p.Dir, Stderr: out.Diagnostics()})
	if err != nil && !errors.Is(err, mcpwire.ErrRepeats) {
		return nil, fmt.Errorf("%s cannot be read as an MCP server on stdio, so nothing was added: %w", command[0], err)
	}
	return observation.Marshal()
}
