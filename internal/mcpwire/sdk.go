package mcpwire

import (
	"cmp"
	"context"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/card"
)

// DialTransport connects as one of the SDK's client transports would. Those for HTTP and
// for a command give only their settings, and the connection is then one of our own.
// Over HTTP, follow is as [Endpoint.Follow].
func DialTransport(transport mcp.Transport, follow func(card.Address) bool) Dialer {
	switch t := transport.(type) {
	case *mcp.StreamableClientTransport:
		return Endpoint{URL: t.Endpoint, HTTP: t.HTTPClient, OAuth: t.OAuthHandler, Follow: follow}.Dial
	case *mcp.SSEClientTransport:
		return Endpoint{URL: t.Endpoint, HTTP: t.HTTPClient, Follow: follow}.Dial
	case *mcp.CommandTransport:
		return func(lifetime context.Context) (Conn, error) {
			return startChild(lifetime, t.Command, cmp.Or(t.TerminateDuration, exitPatience))
		}
	}
	return func(lifetime context.Context) (Conn, error) {
		conn, err := transport.Connect(lifetime)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(lifetime, func() { conn.Close() })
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
