// Package card is the model of what an MCP server can do.
//
// [Read] turns a discovery document into servers, and [Merge] joins what
// several documents say about one. A server's surface is a set of [Fact]s, and
// [Diff] says whether one surface has grown past another. [Address] and [Pattern]
// give each URL of a server one spelling.
//
// Two tables hold the rules: kinds.go has a row for each kind of fact, and rules.go
// gives each kind of change its effect and gravity.
//
// The package does no I/O, and treats all of its input as hostile.
package card
