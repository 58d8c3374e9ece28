// Package guard holds an MCP session to what an organisation approved.
//
// It connects only to a server that the registry allows, shows the host only the
// instructions, tools, prompts, resources, skills and apps that were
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

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/host/oauth"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/trust"
)

// Mirror is what a guard needs of a [host.Mirror]. Permit and Pin are called for
// messages, so they must not wait.
type Mirror interface {
	local.Mirror
	Changed() <-chan struct{}
	Client() *host.Client
}

// Guard holds the settings for any number of sessions. Only Mirror is needed.
type Guard struct {
	Mirror Mirror
	// Monitor hides and refuses nothing, but logs and reports what would be. A
	// revocation still holds.
	Monitor bool
	// Inventory, if set, has the registry told what runs.
	Inventory *Inventory
	// Logger is told what is hidden or refused, and why.
	Logger *slog.Logger
}

func (g Guard) logger() *slog.Logger { return cmp.Or(g.Logger, slog.New(slog.DiscardHandler)) }

// Upstream is the server behind a guard.
type Upstream struct {
	// choose returns what would be started or dialled now. It does not wait.
	choose func(Mirror) target
	// spellings are the forms in which choose may ask about it, but for other releases.
	spellings []trust.Locator
}

// Narrow returns the settings for a mirror that follows only the statement about this server.
func (u Upstream) Narrow(config host.Config) host.Config {
	config.Subject, config.NamePackages = u.spellings, true
	return config
}

// target is a server in the form in which it is decided on, reported and reached.
type target struct {
	locator trust.Locator
	dial    func(lifetime context.Context, permit host.Permit, signIn oauth.Approval, log *slog.Logger) (mcpwire.Conn, error)
}

// follower says whether a redirect to another address may be followed.
type follower = func(card.Address) bool

// fixed returns a server that is always reached in the same way. It follows a redirect only
// to an address that the server's approval has, and that is not itself revoked.
func fixed(locator trust.Locator, dialer func(follower, oauth.Approval) mcpwire.Dialer) Upstream {
	return Upstream{spellings: []trust.Locator{locator}, choose: func(mirror Mirror) target {
		return target{locator, func(lifetime context.Context, _ host.Permit, signIn oauth.Approval, _ *slog.Logger) (mcpwire.Conn, error) {
			return dialer(func(to card.Address) bool {
				return mirror.Permit(locator).AllowsRedirect(to) && !mirror.Permit(host.Remote(to.String())).MayBeRevoked()
			}, signIn)(lifetime)
		}}
	}}
}

// Remote returns a server that speaks Streamable HTTP or HTTP+SSE. The header and
// the handler for sign-in may be nil. The handler is held to the approval, as by [oauth.Hold].
func Remote(url string, header http.Header, signIn auth.OAuthHandler) Upstream {
	return fixed(host.Remote(url), func(follow follower, approval oauth.Approval) mcpwire.Dialer {
		return mcpwire.Endpoint{URL: url, Header: header, OAuth: oauth.Hold(signIn, approval), Follow: follow}.Dial
	})
}

// Serve is an MCP server, one message to a line, in front of the real one. While
// that one is refused Serve stands in for it, with one tool that gives the reason. It
// returns nil when the input or the context ends, and an error if the server does.
// A read from the input may outlast it.
func (g Guard) Serve(ctx context.Context, server Upstream, in io.Reader, out io.Writer) error {
	if err := newSession(ctx, g, server, mcpwire.NewLines(in, out)).run(); ctx.Err() == nil {
		return err
	}
	return nil
}
