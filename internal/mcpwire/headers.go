package mcpwire

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/internal/rawjson"
)

// nameSources has, for each method that names what it acts on, the parameter that Mcp-Name repeats.
var nameSources = map[string]string{
	"tools/call": "name", "prompts/get": "name",
	"resources/read": "uri", "skills/get": "uri", "resources/directory/read": "uri",
	"tasks/get": "taskId", "tasks/update": "taskId", "tasks/cancel": "taskId", "tasks/result": "taskId",
	"events/poll": "name", "events/stream": "name", "events/subscribe": "name", "events/unsubscribe": "name",
}

// describe adds the headers in which, since 2026-07-28, a request repeats parts of its body.
func describe(header http.Header, m Message) {
	if header.Get(versionHeader) != "" {
		return // a handshake chose an earlier version
	}
	params := m.Parameters()
	version := rawjson.Text(rawjson.Find(params.Get("_meta"), MetaVersion))
	if version == "" {
		return
	}
	header.Set(versionHeader, version)
	header.Set("Mcp-Method", m.Method)
	if source, named := nameSources[m.Method]; named && params.Get(source) != nil {
		header.Set("Mcp-Name", headerValue(rawjson.Text(params.Get(source))))
	}
	repeated, _ := headerParams(m.Tool) // whether a faulty tool is called is not for us to say
	for _, param := range repeated {
		if text, ok := argumentText(rawjson.Find(params.Get("arguments"), param.path...)); ok {
			header.Set("Mcp-Param-"+param.header, headerValue(text))
		}
	}
}

// argumentText returns a primitive as a header has it, in which 1e3 is 1000.
func argumentText(argument jsontext.Value) (text string, ok bool) {
	switch argument.Kind() {
	case '"':
		return rawjson.Text(argument), true
	case 't', 'f':
		return string(argument), true
	case '0':
		if number, err := strconv.ParseFloat(string(argument), 64); err == nil && bytes.ContainsAny(argument, ".eE") {
			return strconv.FormatFloat(number, 'f', -1, 64), true
		}
		return string(argument), true
	}
	return "", false
}

// headerValue encodes text that a header cannot carry as it is.
func headerValue(text string) string {
	const prefix, suffix = "=?base64?", "?="
	if strings.TrimSpace(text) == text && !strings.HasPrefix(text, prefix) && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	return prefix + base64.StdEncoding.EncodeToString([]byte(text)) + suffix
}
