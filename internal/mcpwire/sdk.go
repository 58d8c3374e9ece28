package mcpwire

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/card"
)

// DialTransport connects by one of the SDK's client transports. A command inherits
// no CARDED_ variable, and is killed when the connection is cut.
// Over Streamable HTTP, follow is as [Endpoint.Follow].
func DialTransport(transport mcp.Transport, follow func(card.Address) bool) Dialer {
	if t, ok := transport.(*mcp.StreamableClientTransport); ok {
		// Once wrapped, the SDK's own opens no GET stream and sends no version header.
		return Endpoint{URL: t.Endpoint, HTTP: t.HTTPClient, OAuth: t.OAuthHandler, Follow: follow}.Dial
	}
	return func(lifetime context.Context) (Conn, error) {
		local, isLocal := transport.(*mcp.CommandTransport)
		if isLocal {
			local.Command.Env = withoutSettings(local.Command.Environ())
		}
		conn, err := transport.Connect(lifetime)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(lifetime, func() {
			if isLocal {
				_ = local.Command.Process.Kill() // it may be gone already
			}
			conn.Close()
		})
		return sdkConn{conn, lifetime}, nil
	}
}

type sdkConn struct {
	mcp.Connection
	lifetime context.Context
}

func (c sdkConn) Read() (Message, error) {
	message, err := c.Connection.Read(c.lifetime)
	if err != nil {
		return Message{}, err
	}
	text, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return Message{}, err
	}
	return ParseMessage(text)
}

func (c sdkConn) Write(m Message) error {
	message, err := jsonrpc.DecodeMessage(m.JSON())
	if err != nil {
		return err
	}
	return c.Connection.Write(c.lifetime, message)
}
