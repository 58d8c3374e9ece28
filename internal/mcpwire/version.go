package mcpwire

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/internal/rawjson"
)

// versioned tells the wire which protocol version the server chose. The SDK does
// that itself only for a connection that nothing wraps.
type versioned struct {
	wire *wire
	mcp.Transport
}

func (v versioned) Connect(ctx context.Context) (mcp.Connection, error) {
	conn, err := v.Transport.Connect(ctx)
	return &versionedConn{Connection: conn, wire: v.wire}, err
}

type versionedConn struct {
	mcp.Connection
	wire       *wire
	initialize jsonrpc.ID // guarded by the wire's lock
}

func (c *versionedConn) Write(ctx context.Context, message jsonrpc.Message) error {
	if request, ok := message.(*jsonrpc.Request); ok && request.Method == MethodInitialize {
		c.wire.mu.Lock()
		c.initialize = request.ID
		c.wire.mu.Unlock()
	}
	return c.Connection.Write(ctx, message)
}

func (c *versionedConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	if response, ok := message.(*jsonrpc.Response); ok {
		c.wire.mu.Lock()
		defer c.wire.mu.Unlock()
		if c.wire.version == "" && response.ID == c.initialize {
			greeting, _ := rawjson.ReadObject(response.Result) // a refusal names no version
			c.wire.version = greeting.Text("protocolVersion")
		}
	}
	return message, err
}
