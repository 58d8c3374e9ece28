package mcptest_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/test/testkit/mcptest"
)

func TestAnOrdinaryClientIsServed(t *testing.T) {
	t.Parallel()
	streamable := func(url string) mcp.Transport { return &mcp.StreamableClientTransport{Endpoint: url} }
	for name, test := range map[string]struct {
		handler   func(*mcptest.Server) http.Handler
		transport func(url string) mcp.Transport
		version   string
	}{
		"stateful":  {(*mcptest.Server).Stateful, streamable, "2025-11-25"},
		"stateless": {(*mcptest.Server).Stateless, streamable, "2026-07-28"},
		"sse":       {(*mcptest.Server).SSE, func(url string) mcp.Transport { return &mcp.SSEClientTransport{Endpoint: url} }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := mcptest.New("acme", "1.0.0")
			web := httptest.NewServer(test.handler(server))
			defer web.Close()
			session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), test.transport(web.URL), nil)
			if err != nil {
				t.Fatal(err)
			}
			defer session.Close()
			if got := session.InitializeResult().ProtocolVersion; test.version != "" && got != test.version {
				t.Errorf("protocol version = %s, want %s", got, test.version)
			}

			want := []string{"a", "b", "c"}
			server.SetTools(mcptest.Tools(want...)...)
			server.SetPageSize(2)
			for tool, err := range session.Tools(t.Context(), nil) {
				if err != nil {
					t.Fatal(err)
				}
				if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool.Name}); err != nil {
					t.Fatal(err)
				}
			}
			if got := server.Calls(); !slices.Equal(got, want) {
				t.Errorf("calls = %q, want %q", got, want)
			}
		})
	}
}
