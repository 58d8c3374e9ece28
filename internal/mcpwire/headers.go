package mcpwire

import (
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/carded-mcp/carded/internal/rawjson"
)

// describe adds the headers in which, since 2026-07-28, a request repeats parts of its body.
func describe(header http.Header, m Message) {
	if header.Get(versionHeader) != "" {
		return // a handshake chose an earlier version
	}
	params := m.Parameters()
	version := params.Child("_meta").Text(MetaVersion)
	if version == "" {
		return
	}
	header.Set(versionHeader, version)
	header.Set("Mcp-Method", m.Method)
	switch m.Method {
	case "tools/call", "prompts/get":
		header.Set("Mcp-Name", headerValue(params.Text("name")))
	case "resources/read":
		header.Set("Mcp-Name", headerValue(params.Text("uri")))
	}
	if tool, err := rawjson.ReadObject(m.Tool); err == nil {
		describeArguments(header, tool.Child("inputSchema"), params.Child("arguments"))
	}
}

func describeArguments(header http.Header, schema, arguments rawjson.Object) {
	properties := schema.Child("properties")
	for _, argument := range arguments {
		property := properties.Child(argument.Name)
		switch name := property.Text("x-mcp-header"); {
		case property == nil, isNull(argument.Value), argument.Value[0] == '[':
		case argument.Value[0] == '{':
			describeArguments(header, property, arguments.Child(argument.Name))
		case name != "" && argument.Value[0] == '"':
			header.Set("Mcp-Param-"+name, headerValue(arguments.Text(argument.Name)))
		case name != "":
			header.Set("Mcp-Param-"+name, string(argument.Value))
		}
	}
}

// headerValue encodes text that a header cannot carry as it is.
func headerValue(text string) string {
	const prefix, suffix = "=?base64?", "?="
	if strings.TrimSpace(text) == text && !strings.HasPrefix(text, prefix) && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	return prefix + base64.StdEncoding.EncodeToString([]byte(text)) + suffix
}
