package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/trust"
)

// ErrToolNotApproved is why [Guard.Middleware] refuses a call to a server that is allowed.
var ErrToolNotApproved = errors.New("the tool is not approved")

// Middleware is for [mcp.Client.AddSendingMiddleware], on a client that talks to
// one server. It fails every request with a [*RefusedError] while that server is
// refused, and hides and refuses the tools whose names are not approved.
//
// The SDK gives middleware no raw definitions, so it cannot tell that an approved
// tool has changed, and reports none for review. It runs only once the transport
// has connected, and cuts no connection. [Guard.Transport] does all of that.
func (g Guard) Middleware(locator trust.Locator) mcp.Middleware {
	m := &middleware{guard: g, locator: locator}
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if err := m.check(method, request); err != nil {
				return nil, err
			}
			result, err := next(ctx, method, request)
			if err != nil {
				return result, err
			}
			return m.filter(result)
		}
	}
}

type middleware struct {
	guard   Guard
	locator trust.Locator

	mu     sync.Mutex
	ruling ruling
}

func (m *middleware) rule() ruling {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ruling = m.guard.rule(m.locator).after(m.ruling)
	return m.ruling
}

func (m *middleware) check(method string, request mcp.Request) (err error) {
	r := m.rule()
	if !r.approves() {
		err = &RefusedError{r.Decision}
	} else if method == mcpwire.MethodCallTool {
		var name string
		if params, ok := request.GetParams().(*mcp.CallToolParams); ok && params != nil {
			name = params.Name
		}
		if !r.AllowedTools.Names(name) {
			err = fmt.Errorf("%w: %s", ErrToolNotApproved, card.Quote(name))
		}
	}
	if err != nil && r.monitored && r.admits() {
		m.guard.logger().Warn("would refuse a request", "method", method, "reason", err)
		return nil
	}
	return err
}

// filter decides anew, since the server may have been revoked while it worked.
func (m *middleware) filter(result mcp.Result) (mcp.Result, error) {
	r := m.rule()
	if !r.admits() {
		return nil, &RefusedError{r.Decision}
	}
	if page, ok := result.(*mcp.ListToolsResult); ok && !r.monitored {
		page.Tools = slices.DeleteFunc(page.Tools, func(t *mcp.Tool) bool { return t == nil || !r.AllowedTools.Names(t.Name) })
		page.TTLMs = 0 // the SDK would answer from its cache, without us
	}
	return result, nil
}
