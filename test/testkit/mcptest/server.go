// Package mcptest is a live MCP server for tests and for the demo. It runs on
// the official SDK, and all that it shows can change while it runs.
package mcptest

import (
	"context"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/internal/jsonout"
)

// A Server is one MCP server, on any number of transports. Its methods are safe
// for concurrent use. Lists change at once, also in open sessions, and without a
// notification; the greeting changes for new sessions.
type Server struct {
	mu           sync.Mutex
	name         string
	version      string
	instructions string
	tools        []Definition
	prompts      []Definition
	templates    []Definition
	pageSize     int
	fault        Fault
	calls        []string
}

// New returns a server with the given tools.
func New(name, version string, tools ...Definition) *Server {
	return &Server{name: name, version: version, tools: slices.Clone(tools)}
}

// Tool returns the definition of a tool without parameters.
func Tool(name, description string) Definition {
	definition, _ := jsonout.Marshal(struct { // strings always encode
		Name        string     `json:"name"`
		Description string     `json:"description,omitempty"`
		InputSchema Definition `json:"inputSchema"`
	}{name, description, Definition(`{"type":"object"}`)})
	return definition
}

// Tools returns a [Tool] without a description for each name.
func Tools(names ...string) []Definition {
	tools := make([]Definition, len(names))
	for i, name := range names {
		tools[i] = Tool(name, "")
	}
	return tools
}

// SetInfo changes the server's name and version.
func (s *Server) SetInfo(name, version string) {
	s.locked(func() { s.name, s.version = name, version })
}

// SetInstructions changes the text that the server gives a model.
func (s *Server) SetInstructions(text string) { s.locked(func() { s.instructions = text }) }

// SetTools replaces the tools. Any JSON is sent as it is, but for white space:
// unknown fields, huge integers and duplicate keys too.
func (s *Server) SetTools(tools ...Definition) {
	s.locked(func() { s.tools = slices.Clone(tools) })
}

// SetPrompts replaces the prompts. With none, the server lacks the capability.
func (s *Server) SetPrompts(prompts ...Definition) {
	s.locked(func() { s.prompts = slices.Clone(prompts) })
}

// SetTemplates replaces the resource templates. With none, the server lacks the
// resources capability.
func (s *Server) SetTemplates(templates ...Definition) {
	s.locked(func() { s.templates = slices.Clone(templates) })
}

// SetPageSize splits lists into pages of n items. Zero gives a single page.
func (s *Server) SetPageSize(n int) { s.locked(func() { s.pageSize = n }) }

// SetFault makes one page of a list fail. The zero Fault mends it.
func (s *Server) SetFault(fault Fault) { s.locked(func() { s.fault = fault }) }

// Calls returns the names of the tools that were called, in order. Every call
// succeeds, listed or not, with the text "called" and the tool's name.
func (s *Server) Calls() (names []string) {
	s.locked(func() { names = slices.Clone(s.calls) })
	return names
}

// Run serves one session over a transport, such as stdio, until either ends.
func (s *Server) Run(ctx context.Context, transport mcp.Transport) error {
	return s.sdk().Run(ctx, transport)
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// sdk returns a server for one session, since the SDK fixes a server's greeting.
func (s *Server) sdk() *mcp.Server {
	s.mu.Lock()
	defer s.mu.Unlock()
	offered := &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}
	if len(s.prompts) > 0 {
		offered.Prompts = &mcp.PromptCapabilities{}
	}
	if len(s.templates) > 0 {
		offered.Resources = &mcp.ResourceCapabilities{}
	}
	server := mcp.NewServer(
		&mcp.Implementation{Name: s.name, Version: s.version},
		&mcp.ServerOptions{Instructions: s.instructions, Capabilities: offered},
	)
	server.AddReceivingMiddleware(s.answer)
	return server
}
