package guard

import (
	"context"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/host/oauth"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/trust"
)

// Transport puts the guard between an SDK client and its transport, with all the
// enforcement of [Guard.Serve]. The locator must name the server that the transport
// reaches. Connecting fails with a [*RefusedError] if that server is refused.
//
// After a cut the transport is connected again once the server is allowed, which
// those for HTTP can do and an [mcp.CommandTransport] cannot. The transport starts its own
// process, so only [Command] pins one or cleans its environment. The OAuthHandler of an
// [mcp.StreamableClientTransport] is held to the approval, as by [oauth.Hold].
func (g Guard) Transport(locator trust.Locator, inner mcp.Transport) mcp.Transport {
	return transport{g, locator, fixed(locator, func(follow follower, approval oauth.Approval) mcpwire.Dialer {
		return mcpwire.DialTransport(withHeldSignIn(inner, approval), follow)
	})}
}

type transport struct {
	guard   Guard
	locator trust.Locator
	server  Upstream
}

func (t transport) Connect(ctx context.Context) (mcp.Connection, error) {
	if permit := t.guard.permit(t.locator); !permit.MayConnect() {
		reporter := newReporter(ctx, t.guard, t.locator)
		defer reporter.close()
		return nil, &RefusedError{reporter.explain(permit.Decision)}
	}
	fromHost, toGuard := io.Pipe()
	fromGuard, toHost := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		err := t.guard.Serve(context.WithoutCancel(ctx), t.server, fromHost, toHost)
		toHost.CloseWithError(err)
		fromHost.CloseWithError(err)
	}()
	return (&mcp.IOTransport{Reader: fromGuard, Writer: awaiting{toGuard, done}}).Connect(ctx)
}

// awaiting is a writer whose Close returns once the guard has closed its link to the server.
type awaiting struct {
	io.WriteCloser
	done <-chan struct{}
}

func (w awaiting) Close() error {
	err := w.WriteCloser.Close()
	<-w.done
	return err
}
