package conformance_test

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/internal/rawjson"
	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/oauthtest"
)

// The suite starts this test binary as its client, and these variables tell it the rest.
const (
	guardEnvVariable  = "CONFORMANCE_GUARD_ENV"
	scenariosVariable = "CONFORMANCE_SCENARIOS"
)

const (
	clientInfo   = `{"name":"host","version":"1"}`
	capabilities = `{"elicitation":{"form":{}},"sampling":{},"roots":{}}`
	// codeUnsupportedVersion is an error after which a host asks again.
	codeUnsupportedVersion = -32022
)

type toolCall struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
}

// scenarioContext is what some scenarios tell their client.
type scenarioContext struct {
	ClientID     string     `json:"client_id"`
	ClientSecret string     `json:"client_secret"`
	ToolCalls    []toolCall `json:"toolCalls"`
}

// actAsHost uses all that the guard shows of a server. It is no SDK's client, and so checks
// nothing itself: what the suite wants of HTTP and OAuth is left to the guard.
func actAsHost(cardedPath, url string) error {
	if !slices.Contains(strings.Fields(os.Getenv(scenariosVariable)), os.Getenv("MCP_CONFORMANCE_SCENARIO")) {
		return nil
	}
	var given scenarioContext
	if err := json.Unmarshal([]byte(cmp.Or(os.Getenv("MCP_CONFORMANCE_CONTEXT"), "{}")), &given); err != nil {
		return err
	}
	identity := []string{"--client-metadata-url", "https://conformance-test.local/client-metadata.json"}
	if given.ClientID != "" {
		identity = []string{"--client-id", given.ClientID, "--client-secret", given.ClientSecret}
	}
	log, stderr := io.Pipe()
	go signInWhereAsked(log)
	carded := binary.Program{Path: cardedPath, Env: strings.Split(os.Getenv(guardEnvVariable), "\n")}
	guard, err := startGuard(carded, stderr, append(identity, "--monitor", url)...)
	if err != nil {
		return err
	}
	defer guard.stop()
	h := &host{guard: guard, era: os.Getenv("MCP_CONFORMANCE_PROTOCOL_VERSION")}
	return h.useEverything(given.ToolCalls)
}

// signInWhereAsked visits each address that the guard prints for its user.
func signInWhereAsked(log io.Reader) {
	for lines := bufio.NewScanner(log); lines.Scan(); {
		fmt.Fprintln(os.Stderr, lines.Text())
		if line := strings.TrimSpace(lines.Text()); strings.HasPrefix(line, "http://localhost:") {
			go oauthtest.Browse(line)
		}
	}
}

type host struct {
	guard  *runningGuard
	era    string
	lastID int
}

func (h *host) useEverything(calls []toolCall) error {
	greeting, err := h.greet()
	if err != nil {
		return err
	}
	listed, err := h.list("tools")
	if calls == nil {
		for _, tool := range listed {
			calls = append(calls, toolCall{tool.Text("name"), jsontext.Value(`{"a":5,"b":3,"region":"us-west1"}`)})
		}
	}
	for _, call := range calls {
		err = errors.Join(err, h.callTool(call))
	}
	for _, use := range []struct{ kind, method, key string }{{"resources", "resources/read", "uri"}, {"prompts", "prompts/get", "name"}} {
		if greeting.Child("capabilities").Get(use.kind) == nil {
			continue
		}
		entries, listErr := h.list(use.kind)
		err = errors.Join(err, listErr)
		for _, entry := range entries {
			_, useErr := h.call(use.method, rawjson.Object{}.With(use.key, entry.Get(use.key)))
			err = errors.Join(err, useErr)
		}
	}
	return err
}

func (h *host) greet() (rawjson.Object, error) {
	if h.era == withoutSessions {
		greeting, err := h.call(mcpwire.MethodDiscover, nil)
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == codeUnsupportedVersion {
			return h.call(mcpwire.MethodDiscover, nil)
		}
		return greeting, err
	}
	greeting, err := h.call(mcpwire.MethodInitialize, rawjson.Object{}.
		With("protocolVersion", rawjson.String(h.era)).With("clientInfo", []byte(clientInfo)).With("capabilities", []byte(capabilities)))
	if err != nil {
		return nil, err
	}
	return greeting, h.guard.Write(mcpwire.Message{Method: mcpwire.MethodInitialized})
}

func (h *host) list(kind string) (entries []rawjson.Object, err error) {
	result, err := h.call(kind+"/list", nil)
	var items []jsontext.Value
	if err == nil && result.Get(kind) != nil {
		err = json.Unmarshal(result.Get(kind), &items)
	}
	for _, item := range items {
		entry, _ := rawjson.ReadObject(item) // the suite's entries are objects
		entries = append(entries, entry)
	}
	return entries, err
}

// callTool calls a tool, and once more with the answers if it asks for input.
func (h *host) callTool(call toolCall) error {
	params := rawjson.Object{}.With("name", rawjson.String(call.Name)).With("arguments", call.Arguments)
	result, err := h.call("tools/call", params)
	if err != nil || result.Text("resultType") != "input_required" {
		return err
	}
	var answers rawjson.Object
	for _, request := range result.Child("inputRequests") {
		answers = answers.With(request.Name, accept(result.Child("inputRequests").Child(request.Name).Child("params")).JSON())
	}
	params = params.With("inputResponses", answers.JSON())
	if state := result.Get("requestState"); state != nil {
		params = params.With("requestState", state)
	}
	_, err = h.call("tools/call", params)
	return err
}

// accept answers an elicitation with the defaults of its form.
func accept(elicitation rawjson.Object) rawjson.Object {
	var content rawjson.Object
	fields := elicitation.Child("requestedSchema").Child("properties")
	for _, field := range fields {
		if value := fields.Child(field.Name).Get("default"); value != nil {
			content = content.With(field.Name, value)
		}
	}
	return rawjson.Object{}.With("action", rawjson.String("accept")).With("content", content.JSON())
}

func (h *host) call(method string, params rawjson.Object) (rawjson.Object, error) {
	if h.era == withoutSessions {
		params = params.With("_meta", rawjson.Object{}.With(mcpwire.MetaVersion, rawjson.String(h.era)).
			With("io.modelcontextprotocol/clientInfo", []byte(clientInfo)).With("io.modelcontextprotocol/clientCapabilities", []byte(capabilities)).JSON())
	}
	h.lastID++
	err := h.guard.Write(mcpwire.Message{ID: []byte(strconv.Itoa(h.lastID)), Method: method, Params: params.JSON()})
	for err == nil {
		m, readErr := h.guard.Read()
		switch {
		case readErr != nil:
			return nil, readErr
		case m.IsCall():
			err = h.guard.Write(m.Answer(accept(m.Parameters())))
		case m.Error != nil:
			return nil, m.Err()
		case m.Method == "":
			return rawjson.ReadObject(m.Result)
		}
	}
	return nil, err
}
