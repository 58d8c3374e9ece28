package mcptest

import "encoding/json" //nolint:depguard // a host's report and the MCP SDK take json.RawMessage

// Definition is a tool, a prompt or a template as a server sends it.
type Definition = json.RawMessage
