package hosts

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/guard"
	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/host/oauth"
	"github.com/carded-mcp/carded/host/sighting"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/headerflag"
	"github.com/carded-mcp/carded/trust/hosts"
)

// Guard is `carded guard`.
type Guard struct {
	Endpoint    string   `arg:"" optional:"" help:"A remote server's URL. For a local one, give -- and its command."`
	Monitor     bool     `help:"Hide and refuse nothing, but log and report what would be. A revocation still holds."`
	RegistryKey []string `env:"CARDED_REGISTRY_KEY" placeholder:"ID" help:"Trust only this signing key of the registry's, and its successors (default: those first seen)."`

	Header    []string `group:"For a remote server" sep:"none" placeholder:"'NAME: VALUE'" help:"Send this header."`
	HeaderEnv []string `group:"For a remote server" placeholder:"NAME=VARIABLE" help:"Send a header whose value is in an environment variable."`

	OptionalHeaderEnv []string `group:"For a remote server" placeholder:"NAME=VARIABLE" help:"The same, but only if the variable is set."`
	BearerEnv         string   `group:"For a remote server" placeholder:"VARIABLE" help:"Send the bearer token that is in an environment variable."`

	ClientID            string `group:"For signing in" placeholder:"ID" help:"Sign in as this OAuth client (default: register one)."`
	ClientSecret        string `group:"For signing in" placeholder:"SECRET" help:"That client's secret, if it has one."`
	ClientIssuer        string `group:"For signing in" placeholder:"URL" help:"The only issuer that gets that secret (default: the approved one, or the first that is used)."`
	ClientMetadataURL   string `group:"For signing in" name:"client-metadata-url" placeholder:"URL" help:"Sign in with the Client ID Metadata Document at this URL, where the issuer takes one."`
	PrintClientMetadata bool   `group:"For signing in" help:"Print the document to host at that URL, and exit."`
	CallbackPort        uint16 `group:"For signing in" placeholder:"PORT" help:"The port in the redirect URI, http://127.0.0.1:PORT/callback (default: a free one)."`
	RedirectURI         string `group:"For signing in" name:"redirect-uri" placeholder:"URI" help:"Another redirect URI on 127.0.0.1 or localhost, which the client was registered with."`
	Scopes              string `group:"For signing in" placeholder:"'SCOPE ...'" help:"Ask for these scopes (default: those that the server advertises)."`
	NoKeyring           bool   `group:"For signing in" help:"Keep tokens in a file, even if the system has a keyring."`
	remote.Flags
}

// Run carries out the command.
func (c *Guard) Run(ctx context.Context, out *terminal.Printer, command cli.LaunchCommand) error {
	log := slog.New(slog.NewTextHandler(out.Diagnostics(), nil)).With("from", "carded guard")
	if c.PrintClientMetadata {
		document, err := c.signInConfig(out, log).ClientMetadata()
		if err != nil {
			return fmt.Errorf("give --client-metadata-url: %w", err)
		}
		_, err = fmt.Fprintf(out.Out, "%s\n", document)
		return err
	}
	command, err := c.withEntryTarget(command)
	if err != nil {
		return err
	}
	here, err := setUp(&c.Flags, c.RegistryKey, c.Monitor)
	if err != nil {
		return err
	}
	server, err := c.upstream(out, log, command, here.settings)
	if err != nil {
		return err
	}
	// A host that goes away must not end us before we have ended the server.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGPIPE, syscall.SIGHUP)
	defer stop()
	here.registry.CacheDir, here.registry.Logger = here.settings.CacheDir(), log
	// A guard that exited for want of lists would leave the host with no reason, and in need of a restart.
	mirror := host.StartMirror(ctx, server.Narrow(here.registry))
	defer mirror.Close()
	if advice := c.adviceOn(mirror.Err()); advice != "" {
		log.Warn(advice)
	}
	inventory := &guard.Inventory{Host: os.Getenv(hosts.HostVariable), Dir: sighting.Dir(here.registry)}
	return guard.Guard{Mirror: mirror, Monitor: here.monitor, Inventory: inventory, Logger: log}.Serve(ctx, server, out.In, out.Out)
}

// withEntryTarget takes the server from a wrapped entry's variables, unless the arguments
// name one: the guard cannot tell an entry's variables from those that it inherits.
func (c *Guard) withEntryTarget(command cli.LaunchCommand) (cli.LaunchCommand, error) {
	if c.Endpoint != "" || len(command) > 0 {
		return command, nil
	}
	target, _, err := hosts.ReadTarget(os.Getenv)
	c.Endpoint, c.Header = target.Endpoint.URL, append(c.Header, target.Headers...)
	return cli.LaunchCommand(target.Command), err
}

func (c *Guard) upstream(out *terminal.Printer, log *slog.Logger, command cli.LaunchCommand, settings local.Settings) (guard.Upstream, error) {
	switch {
	case (c.Endpoint == "") == (len(command) == 0):
		return guard.Upstream{}, errors.New("give either a URL, or -- and a command")
	case len(command) > 0 && len(c.Header)+len(c.HeaderEnv) > 0:
		return guard.Upstream{}, errors.New("headers are for a remote server")
	case len(command) > 0:
		return guard.CommandOn(local.Here(settings), command, out.Diagnostics()), nil
	}
	if _, err := card.ParseAddress(c.Endpoint); err != nil {
		return guard.Upstream{}, fmt.Errorf("the server's URL cannot be read (a command goes after --): %w", err)
	}
	signIn, err := oauth.NewHandler(c.Endpoint, c.signInConfig(out, log))
	if err != nil {
		return guard.Upstream{}, err
	}
	header, err := c.header()
	if err != nil || header.Get("Authorization") != "" {
		return guard.Remote(c.Endpoint, header, nil), err
	}
	return guard.Remote(c.Endpoint, header, signIn), nil
}

func (c *Guard) header() (http.Header, error) {
	header, err := headerflag.Parse(c.Header)
	if err != nil {
		return nil, err
	}
	pairs := slices.Clone(c.HeaderEnv)
	for _, pair := range c.OptionalHeaderEnv {
		if name, variable, _ := strings.Cut(pair, "="); strings.TrimSpace(os.Getenv(variable)) != "" {
			header.Del(name)
			pairs = append(pairs, pair)
		}
	}
	if c.BearerEnv != "" {
		header.Del("Authorization")
		pairs = append(pairs, "Authorization="+c.BearerEnv)
	}
	if err = headerflag.AddFromEnvironment(header, pairs); err == nil && c.BearerEnv != "" {
		header.Set("Authorization", "Bearer "+header.Get("Authorization"))
	}
	return header, err
}

func (c *Guard) signInConfig(out *terminal.Printer, log *slog.Logger) oauth.Config {
	return oauth.Config{
		Browse:   func(address string) { terminal.OfferSignIn(out, address) },
		ClientID: c.ClientID, ClientSecret: c.ClientSecret, ClientIssuer: c.ClientIssuer, ClientMetadataURL: c.ClientMetadataURL,
		CallbackPort: c.CallbackPort, RedirectURI: c.RedirectURI, Scopes: strings.Fields(c.Scopes),
		CacheDir: cli.CacheDir(), NoKeyring: c.NoKeyring, Logger: log,
	}
}

// adviceOn names the setting that may be behind a mirror's failure.
func (c *Guard) adviceOn(err error) string {
	switch {
	case err == nil:
		return ""
	case errors.Is(err, host.ErrTokenRefused) && c.AsDevice():
		return "this device is revoked or has expired: run `carded enroll --again` with a new key"
	case errors.Is(err, host.ErrTokenRefused):
		return "check CARDED_TOKEN, or run `carded enroll`"
	case errors.Is(err, host.ErrListRefused):
		return "check CARDED_REGISTRY_KEY, and this machine's clock"
	case errors.Is(err, host.ErrBadRequest):
		return "check CARDED_URL and CARDED_ORG"
	}
	return "check CARDED_URL, and that the registry is running"
}
