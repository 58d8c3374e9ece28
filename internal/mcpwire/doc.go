// Package mcpwire is our one client of live MCP servers. It keeps the JSON that they send
// as they sent it, and reads whatever a real host would.
//
// A [Conn] carries messages over HTTP ([Endpoint]) or to a child process ([DialProcess]),
// and [Walk] reads a list's pages. The guard relays a host's messages with these. The
// probe ([Remote.Observe], [ObserveProcess]) uses the same to read a server's surface,
// and calls no tool.
package mcpwire
