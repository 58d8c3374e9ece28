package admin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/launch"
)

// Add is `carded add`.
type Add struct {
	Source          string `arg:"" optional:"" help:"A domain, a card's URL or an MCP endpoint; adding it again crawls it again. For a stdio server a package URL, or -- and its command, or both; with an index, a tag or no version lists the newest release that fits."`
	Name            string `group:"For a stdio server" help:"Adding the same name again makes a new version (default: the command or package)."`
	Probe           bool   `group:"For a stdio server" help:"Run it on this machine, and record the tools that it shows. A downloaded package runs in a sandbox, and any other program with your own rights. Without this nothing is run."`
	SandboxFlags    `group:"For probing a downloaded package"`
	CredentialFlags `group:"For a server behind sign-in"`
	remote.Flags
}

// Run carries out the command.
func (c *Add) Run(ctx context.Context, out *terminal.Printer, command cli.LaunchCommand) error {
	isPackage := strings.HasPrefix(c.Source, "pkg:")
	switch {
	case c.Probe && len(command) == 0 && !isPackage:
		return errors.New("--probe needs a package URL, or -- and the command to run")
	case !c.Probe && (c.NoSandbox || c.Container || len(c.Env) > 0):
		return errors.New("--no-sandbox, --container and --env go with --probe")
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
		request.Probe, request.Observation, err = c.probe(ctx, out, request, launch.Command(command))
		if err != nil {
			return fmt.Errorf("nothing was added: %w", err)
		}
	}
	server, err := c.Client().AddLocalServer(ctx, request)
	if err != nil {
		return err
	}
	if request.Probe != nil {
		out.Warnf("%s", strings.Join(describeRun(*request.Probe), " "))
	}
	if launch.HasSecret(launch.Command(command)) {
		out.Warnf("What looks like a secret in the command became a placeholder, and was not stored. Each host gives its own.")
	}
	return out.Result(c.JSONFlag, server, func() { present.Server(out, server) })
}
