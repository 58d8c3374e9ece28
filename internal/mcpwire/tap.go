package mcpwire

import (
	"context"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// tap is a transport that keeps the latest result. Requests go one at a time, so
// that is the result of the latest request.
type tap struct {
	mcp.Transport
	mcp.Connection

	mu      sync.Mutex
	pending jsonrpc.ID
	result  jsontext.Value
}

func (t *tap) Connect(ctx context.Context) (conn mcp.Connection, err error) {
	t.Connection, err = t.Transport.Connect(ctx)
	return t, err
}

func (t *tap) Write(ctx context.Context, message jsonrpc.Message) error {
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		t.mu.Lock()
		t.pending, t.result = request.ID, nil
		t.mu.Unlock()
	}
	return t.Connection.Write(ctx, message)
}

func (t *tap) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := t.Connection.Read(ctx)
	if response, ok := message.(*jsonrpc.Response); ok {
		t.mu.Lock()
		defer t.mu.Unlock()
		if response.ID == t.pending && response.Error == nil && t.result == nil {
			t.result = jsontext.Value(response.Result)
		}
	}
	return message, err
}

// take returns the latest result once, or nil if there was none.
func (t *tap) take() jsontext.Value {
	t.mu.Lock()
	defer t.mu.Unlock()
	result := t.result
	t.result = nil
	return result
}
