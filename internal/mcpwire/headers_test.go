package mcpwire_test

import (
	"testing"

	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
)

func toolWith(properties string) []byte {
	return []byte(`{"name":"a","inputSchema":{"type":"object","properties":{` + properties + `}}}`)
}

func TestHeadersRepeatTheBody(t *testing.T) {
	t.Parallel()
	tool := toolWith(`"n":{"type":"integer","x-mcp-header":"N"},"o":{"properties":{"s":{"type":"string","x-mcp-header":"S"}}}`)
	for _, test := range []struct{ method, params, header, want string }{
		{"tasks/get", `"taskId":"t1"`, "Mcp-Name", "t1"},
		{"events/subscribe", `"name":"pushed"`, "Mcp-Name", "pushed"},
		{"skills/get", `"uri":"skill://a"`, "Mcp-Name", "skill://a"},
		{"tools/call", `"name":" a"`, "Mcp-Name", "=?base64?IGE=?="},
		{"tools/call", `"arguments":{"n":1e3}`, "Mcp-Param-N", "1000"},
		{"tools/call", `"arguments":{"n":null}`, "Mcp-Param-N", ""},
		{"tools/call", `"arguments":{"o":{"s":"eu"}}`, "Mcp-Param-S", "eu"},
	} {
		s := startSite(t)
		s.Handle("/", new(mcptest.Script))
		params := `{"_meta":{"` + mcpwire.MetaVersion + `":"2026-07-28"},` + test.params + `}`
		exchange(t, dial(t, mcpwire.Endpoint{URL: s.URL}), mcpwire.Message{ID: []byte("1"), Method: test.method, Params: []byte(params), Tool: tool})
		if got := s.Requests()[0].Header.Get(test.header); got != test.want {
			t.Errorf("%s with %s has %s %q, want %q", test.method, test.params, test.header, got, test.want)
		}
	}
}

func TestCheckHeaderParams(t *testing.T) {
	t.Parallel()
	for properties, valid := range map[string]bool{
		`"a":{"x-mcp-header":"A","type":"boolean"}`:                                         true,
		`"x-mcp-header":{"type":"string","default":{"x-mcp-header":""}}`:                    true,
		`"a":{"type":"string","x-mcp-header":""}`:                                           false,
		`"a":{"type":"string","x-mcp-\u0068eader":"A B"}`:                                   false,
		`"a":{"type":"string","x-mcp-header":"é"}`:                                          false,
		`"a":{"type":"string","x-mcp-header":1}`:                                            false,
		`"a":{"type":"number","x-mcp-header":"A"}`:                                          false,
		`"a":{"x-mcp-header":"A"}`:                                                          false,
		`"a":{"items":{"type":"string","x-mcp-header":"A"}}`:                                false,
		`"a":{"anyOf":[{"properties":{"b":{"type":"string","x-mcp-header":"B"}}}]}`:         false,
		`"a":{"type":"string","x-mcp-header":"A"},"b":{"type":"string","x-mcp-header":"a"}`: false,
	} {
		if err := mcpwire.CheckHeaderParams(toolWith(properties)); (err == nil) != valid {
			t.Errorf("%s gives %v", properties, err)
		}
	}
}
