// Package guard holds an MCP session to what an organisation approved.
//
// It connects only to a server that the registry allows, shows the host only the
// instructions, tools, prompts and resource templates whose fingerprints were
// approved, reports the rest for review, and cuts the connection when the server is
// revoked. All other messages pass as they are.
//
// [Guard.Serve] does that for any host, over stdio. [Guard.Transport] does the same
// inside a host that is built on the Go SDK.
package guard

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/trust"
)

// Mirror is what a guard needs of a [host.Mirror]. Permit is called for every
// message, so it must not wait.
type Mirror interface {
	Permit(trust.Locator) host.Permit
	Changed() <-chan struct{}
	Client() *host.Client
}

// Guard holds the settings for any number of sessions. Only Mirror is needed.
type Guard struct {
	Mirror Mirror
	// Monitor hides and refuses nothing, but logs and reports what would be. A
	// revocation still holds.
	Monitor bool
	// Logger is told what is hidden or refused, and why.
	Logger *slog.Logger
}

func (g Guard) logger() *slog.Logger { return cmp.Or(g.Logger, slog.New(slog.DiscardHandler)) }

// Upstream is the server behind a guard.
type Upstream struct {
	locator trust.Locator
	dial    mcpwire.Dialer
}

// Command returns a local server. It inherits the environment, less the CARDED_
// variables.
func Command(argv []string, stderr io.Writer) Upstream {
	return Upstream{host.Command(argv...), mcpwire.DialCommand(argv, stderr)}
}

// Remote returns a server that speaks Streamable HTTP or HTTP+SSE. The header and
// the handler for sign-in may be nil.
func Remote(url string, header http.Header, signIn auth.OAuthHandler) Upstream {
	return Upstream{host.Remote(url), mcpwire.Endpoint{URL: url, Header: header, OAuth: signIn}.Dial}
}

// Serve is an MCP server, one message to a line, in front of the real one. While
// that one is refused Serve stands in for it, with empty lists and the reason. It
// returns nil when the input or the context ends, and an error if the server does.
// A read from the input may outlast it.
func (g Guard) Serve(ctx context.Context, server Upstream, in io.Reader, out io.Writer) error {
	if err := newSession(ctx, g, server, mcpwire.NewLines(in, out)).run(); ctx.Err() == nil {
		return err
	}
	return nil
}
