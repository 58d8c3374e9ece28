package hosts

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/net/http/httpguts"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/guard"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

type Guard struct {
	Endpoint    string   `arg:"" optional:"" help:"A remote server's URL. For a local one, give -- and its command."`
	Monitor     bool     `help:"Hide and refuse nothing, but log and report what would be. A revocation still holds."`
	RegistryKey []string `env:"CARDED_REGISTRY_KEY" placeholder:"ID" help:"Trust only this signing key of the registry's, and its successors (default: those first seen)."`

	Header    []string `group:"For a remote server" sep:"none" placeholder:"'NAME: VALUE'" help:"Send this header."`
	HeaderEnv []string `group:"For a remote server" placeholder:"NAME=VARIABLE" help:"Send a header whose value is in an environment variable."`
	guardSignInFlags
	remote.Flags
}

func (c *Guard) Run(ctx context.Context, out *terminal.Printer, command cli.LaunchCommand) error {
	log := slog.New(slog.NewTextHandler(out.Diagnostics(), nil)).With("from", "carded guard")
	server, err := c.upstream(out, log, command)
	if err != nil {
		return err
	}
	// A host that goes away must not end us before we have ended the server.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGPIPE, syscall.SIGHUP)
	defer stop()
	mirror := openPatientMirror(ctx, host.Config{URL: c.URL, Token: c.Token, Org: c.Org, Keys: c.RegistryKey, CacheDir: cli.CacheDir(), Logger: log})
	return guard.Guard{Mirror: mirror, Monitor: c.Monitor, Logger: log}.Serve(ctx, server, out.In, out.Out)
}

func (c *Guard) upstream(out *terminal.Printer, log *slog.Logger, command cli.LaunchCommand) (guard.Upstream, error) {
	switch {
	case (c.Endpoint == "") == (len(command) == 0):
		return guard.Upstream{}, errors.New("give either a URL, or -- and a command")
	case len(command) > 0 && len(c.Header)+len(c.HeaderEnv) > 0:
		return guard.Upstream{}, errors.New("headers are for a remote server")
	case len(command) > 0:
		return guard.Command(command, out.Diagnostics()), nil
	}
	address, err := card.ParseAddress(c.Endpoint)
	if err != nil {
		return guard.Upstream{}, fmt.Errorf("the server's URL cannot be read (a command goes after --): %w", err)
	}
	header, err := c.headers()
	if err != nil || header.Get("Authorization") != "" {
		return guard.Remote(c.Endpoint, header, nil), err
	}
	return guard.Remote(c.Endpoint, header, newServerSignIn(c.guardSignInFlags, address, out, log)), nil
}

// headers returns errors that never repeat an argument, which may be a secret.
func (c *Guard) headers() (http.Header, error) {
	header := http.Header{}
	for _, line := range c.Header {
		name, value, ok := strings.Cut(line, ":")
		if !ok || !httpguts.ValidHeaderFieldName(name) {
			return nil, errors.New("--header takes 'NAME: VALUE'")
		}
		header.Add(name, strings.TrimSpace(value))
	}
	for _, pair := range c.HeaderEnv {
		name, variable, ok := strings.Cut(pair, "=")
		if !ok || !httpguts.ValidHeaderFieldName(name) {
			return nil, errors.New("--header-env takes NAME=VARIABLE")
		}
		value := strings.TrimSpace(os.Getenv(variable))
		if value == "" {
			return nil, fmt.Errorf("the variable for the header %s is not set", name)
		}
		header.Add(name, value)
	}
	return header, nil
}
