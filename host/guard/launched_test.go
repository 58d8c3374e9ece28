package guard_test

import (
	"context"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// launched is what a child process says of itself.
type launched struct {
	Args, Environ []string
	Dir           string
	PID           int
}

// serveLaunched has one tool, about, which returns that.
func serveLaunched(args []string) {
	server := mcp.NewServer(&mcp.Implementation{Name: "launched", Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: "about", InputSchema: map[string]string{"type": "object"}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		dir, err := os.Getwd()
		if err != nil {
			return nil, err
		}
		text, err := json.Marshal(launched{args, os.Environ(), dir, os.Getpid()})
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}}, err
	})
	_ = server.Run(context.Background(), &mcp.StdioTransport{}) // it ends with its input
}
